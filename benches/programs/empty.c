// Nothing: the time is all start-up.
int main(void) { return 0; }
