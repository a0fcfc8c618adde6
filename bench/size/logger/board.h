/* The hardware, and the host that QEMU's semihosting stands for. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Ends the run with a failure unless the condition holds. */
#define CHECK(condition) ((condition) ? (void)0 : board_fail(__func__, __LINE__))

void board_print(const char *text);
_Noreturn void board_exit(int status);
_Noreturn void board_fail(const char *function, int line);

/* Fills the buffer with one reading for each timer interrupt. */
void board_sample(int16_t *readings, size_t count);
void systick_handler(void);

/* Writes to the store while flash is out of reach, and returns the CRC-32 of what it reads back. */
uint32_t board_program(volatile uint8_t *store, const uint8_t *bytes, size_t count);

/* With QEMU's -icount shift=0 the board's clock counts instructions, to the nearest 40. */
void board_start_clock(void);
uint32_t board_instructions(void);

/* The most that was in use at any time since the reset. */
size_t board_stack_bytes(void);
size_t board_heap_bytes(void);

#endif
