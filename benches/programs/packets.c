// Firmware's daily work: frames are escaped, pass through a ring buffer, and are parsed by a state machine with a CRC.
#include "bench.h"

enum { FLAG = 0x7e, ESCAPE = 0x7d, FLIP = 0x20 };

static struct {
    uint8_t bytes[256], head, tail;
} ring;

static struct parser {
    enum { IDLE, KIND, LENGTH, PAYLOAD, CHECK_HIGH, CHECK_LOW } state;
    uint8_t escaped, kind, length, filled, payload[64];
    uint16_t crc;
} parser;

static uint32_t totals[4], rejected;

static uint16_t crc_step(uint16_t crc, uint8_t byte) {
    crc ^= byte << 8;
    for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    return crc;
}

static uint16_t put(uint16_t crc, uint8_t byte) {
    int special = byte == FLAG || byte == ESCAPE;
    if (special) ring.bytes[ring.head++] = ESCAPE;
    ring.bytes[ring.head++] = special ? byte ^ FLIP : byte;
    return crc_step(crc, byte);
}

static void send_frame(void) {
    uint8_t length = 1 + random_below(sizeof parser.payload);
    ring.bytes[ring.head++] = FLAG;
    uint16_t crc = put(put(0xffff, random_below(COUNT(totals))), length);
    while (length--) crc = put(crc, next_random());
    put(put(0, crc >> 8), crc);
    if (random_below(16) == 0) ring.bytes[(uint8_t)(ring.head - 3)] ^= 4;
}

static void accept(const struct parser *frame) {
    for (int i = 0; i < frame->length; i++) totals[frame->kind % COUNT(totals)] += frame->payload[i] << i % 8;
}

static void receive(struct parser *frame, uint8_t byte) {
    if (byte == FLAG) {
        frame->state = KIND, frame->crc = 0xffff, frame->escaped = frame->filled = 0;
        return;
    }
    if (byte == ESCAPE) {
        frame->escaped = FLIP;
        return;
    }
    byte ^= frame->escaped;
    frame->escaped = 0;
    frame->crc = crc_step(frame->crc, byte);
    switch (frame->state) {
    case IDLE: break;
    case KIND: frame->kind = byte, frame->state = LENGTH; break;
    case LENGTH: frame->length = byte, frame->state = byte && byte <= sizeof frame->payload ? PAYLOAD : IDLE; break;
    case PAYLOAD:
        frame->payload[frame->filled++] = byte;
        if (frame->filled == frame->length) frame->state = CHECK_HIGH;
        break;
    case CHECK_HIGH: frame->state = CHECK_LOW; break;
    case CHECK_LOW:
        if (frame->crc == 0) accept(frame);
        rejected += frame->crc != 0;
        frame->state = IDLE;
        break;
    }
}

int main(void) {
    for (int i = 0; i < SIZE; i++) {
        send_frame();
        while (ring.tail != ring.head) receive(&parser, ring.bytes[ring.tail++]);
    }
    report("packets", mix(mix(mix(mix(rejected, totals[0]), totals[1]), totals[2]), totals[3]));
    return 0;
}
