/* Every section but these two is an orphan. */
SECTIONS {
    . = 0x80;
    .text : { start.o (.text); main.o (.text); }
}
