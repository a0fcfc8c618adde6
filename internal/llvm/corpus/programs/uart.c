/* Firmware in small: volatile registers, bit-fields, a ring buffer and a framing state machine. Damaged frames must be dropped. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { FLAG = 0x7e, ESCAPE = 0x7d, RING = 16, PAYLOAD = 24 };

static volatile struct {
    uint8_t data;
    struct {
        unsigned ready : 1, overrun : 1, lost : 6;
    } status;
} port;

static struct {
    uint8_t bytes[RING];
    volatile uint8_t head, tail;
} ring;

struct __attribute__((packed)) frame {
    uint8_t length;
    uint32_t number;
    uint8_t payload[PAYLOAD];
};

static struct {
    enum { HUNTING, INSIDE, ESCAPED } state;
    uint8_t bytes[sizeof(struct frame) + 2];
    unsigned used, accepted, rejected;
    struct frame last;
} link;

void uart_interrupt(void) {
    if (!port.status.ready)
        return;
    if ((uint8_t)(ring.head - ring.tail) == RING) {
        port.status.overrun = 1;
        port.status.lost++;
    } else {
        ring.bytes[ring.head++ % RING] = port.data;
    }
    port.status.ready = 0;
}

static uint16_t crc16(const uint8_t *bytes, unsigned count) {
    uint16_t crc = 0xffff;
    while (count--) {
        crc ^= (uint16_t)(*bytes++ << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1);
    }
    return crc;
}

static void receive(uint8_t byte) {
    if (byte == FLAG) {
        if (link.used > 2 && link.used == link.bytes[0] + 2u && crc16(link.bytes, link.used) == 0) {
            memset(&link.last, 0, sizeof link.last);
            memcpy(&link.last, link.bytes, link.used - 2);
            link.accepted++;
        } else if (link.used > 0) {
            link.rejected++;
        }
        link.state = INSIDE;
        link.used = 0;
        return;
    }
    switch (link.state) {
    case HUNTING:
        return;
    case ESCAPED:
        byte ^= 0x20;
        link.state = INSIDE;
        break;
    case INSIDE:
        if (byte == ESCAPE) {
            link.state = ESCAPED;
            return;
        }
    }
    if (link.used < sizeof link.bytes)
        link.bytes[link.used++] = byte;
    else
        link.state = HUNTING;
}

static void wire(uint8_t byte, bool polling) {
    port.data = byte;
    port.status.ready = 1;
    uart_interrupt();
    while (polling && ring.tail != ring.head)
        receive(ring.bytes[ring.tail++ % RING]);
}

static void transmit(const struct frame *f, bool damage) {
    uint8_t bytes[sizeof *f + 2];
    memcpy(bytes, f, f->length);
    uint16_t crc = crc16(bytes, f->length);
    bytes[f->length] = (uint8_t)(crc >> 8);
    bytes[f->length + 1] = (uint8_t)crc;
    bytes[f->number % f->length] ^= damage;
    wire(FLAG, true);
    for (int i = 0; i < f->length + 2; i++) {
        bool special = bytes[i] == FLAG || bytes[i] == ESCAPE;
        if (special)
            wire(ESCAPE, false);
        wire(special ? bytes[i] ^ 0x20 : bytes[i], i % 5 == 0);
    }
    wire(FLAG, true);
}

int main(void) {
    int wrong = 0;
    for (uint32_t n = 0; n < 300; n++) {
        struct frame f = {(uint8_t)(5 + n % PAYLOAD), n, {0}};
        for (uint32_t i = 0; i < n % PAYLOAD; i++)
            f.payload[i] = (uint8_t)(0x70 + n * i % 19);
        transmit(&f, n % 10 == 9);
        wrong += (memcmp(&f, &link.last, sizeof f) == 0) == (n % 10 == 9);
    }
    wrong += port.status.overrun;
    for (int i = 0; i < RING + 3; i++)
        wire(0, false);
    printf("uart %u %u\n", link.accepted, link.rejected);
    return wrong != 0 || link.accepted != 270 || link.rejected != 30 || port.status.lost != 3;
}
