#include "board.h"

#include <stdio.h>

#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define MPU_CONTROL REGISTER(0xE000ED94)
#define MPU_REGION REGISTER(0xE000ED98)
#define MPU_BASE REGISTER(0xE000ED9C)
#define MPU_ATTRIBUTES REGISTER(0xE000EDA0)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)

enum {
  SYS_WRITE0 = 0x04,
  SYS_EXIT = 0x18,
  APPLICATION_EXIT = 0x20026,
  RUN_TIME_ERROR = 0x20023,
  SYSTICK_ON_WITH_INTERRUPT = 7,
  MPU_ON_OVER_DEFAULT_MAP = 5,
  /* Never execute, no access, 2^20 bytes, enabled. */
  MPU_FORBID_ONE_MEGABYTE = 1 << 28 | 19 << 1 | 1,
  NANOSECONDS_A_TICK = 40,
};

static void semihost(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text) { semihost(SYS_WRITE0, (uintptr_t)text); }

void board_exit(int status) {
  for (;;) semihost(SYS_EXIT, status ? RUN_TIME_ERROR : APPLICATION_EXIT);
}

void board_fail(const char *function, int line) {
  char message[64];
  snprintf(message, sizeof message, "FAILED: %s, line %d\n", function, line);
  board_print(message);
  board_exit(1);
}

static int16_t *volatile next_reading;
static volatile size_t readings_wanted;

/* The board has no sensor: a reading is a triangle wave with noise, through a low-pass filter. */
void systick_handler(void) {
  static uint32_t noise = 2463534242u, tick;
  static int32_t level;
  if (!readings_wanted) return;
  noise ^= noise << 13;
  noise ^= noise >> 17;
  noise ^= noise << 5;
  int32_t phase = tick++ % 64, wave = phase < 32 ? phase : 64 - phase;
  level += (wave * 100 + (int32_t)(noise % 50) - level) / 4;
  *next_reading++ = (int16_t)level;
  readings_wanted--;
}

void board_sample(int16_t *readings, size_t count) {
  next_reading = readings;
  readings_wanted = count;
  SYSTICK_RELOAD = 2499;
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = SYSTICK_ON_WITH_INTERRUPT;
  while (readings_wanted) __asm__ volatile("wfi" ::: "memory");
  SYSTICK_CONTROL = 0;
}

/* A real chip cannot read its flash while it programs it. Here the memory protection unit stands
 * in for that, so a call or a table that a compiler has moved out of this section is a fault. */
__attribute__((section(".ramfunc"), noinline)) uint32_t board_program(volatile uint8_t *store,
                                                                      const uint8_t *bytes,
                                                                      size_t count) {
  __asm__ volatile("cpsid i" ::: "memory");
  MPU_REGION = 0;
  MPU_BASE = 0;
  MPU_ATTRIBUTES = MPU_FORBID_ONE_MEGABYTE;
  MPU_CONTROL = MPU_ON_OVER_DEFAULT_MAP;
  __asm__ volatile("dsb\n\tisb" ::: "memory");

  uint32_t crc = 0xFFFFFFFF;
  for (size_t i = 0; i < count; i++) {
    store[i] = bytes[i];
    crc ^= store[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
  }

  __asm__ volatile("dsb" : "+r"(crc)::"memory");
  MPU_CONTROL = 0;
  __asm__ volatile("dsb\n\tisb\n\tcpsie i" ::: "memory");
  return ~crc;
}

void board_start_clock(void) {
  TIMER_VALUE = UINT32_MAX;
  TIMER_CONTROL = 1;
}

uint32_t board_instructions(void) { return (UINT32_MAX - TIMER_VALUE) * NANOSECONDS_A_TICK; }
