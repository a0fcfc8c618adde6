/* Starts a program that is linked with newlib's rdimon.specs on QEMU's Cortex-M4 board. */
#include <stdint.h>
#include <unistd.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_ON (0xFu << 20)
#define END_OF_RAM 0x20400000

void _start(void);

static void reset(void) {
  CPACR |= FPU_ON;
  __asm__ volatile("dsb\n\tisb");
  _start();
}

static void fault(void) { _exit(1); }

__attribute__((used, section(".vectors"))) static const struct {
  uintptr_t stack;
  void (*handlers[3])(void);
} vectors = {END_OF_RAM, {reset, fault, fault}};
