/* The vector table, the reset, and the two memories that grow: the heap and the stack. */
#include <errno.h>

#include "board.h"

#define CPACR REGISTER(0xE000ED88)
#define FPU_ON (0xFu << 20)
#define PAINT 0xC5AC1DE7u

extern uint32_t ramfunc_image[], ramfunc_start[], ramfunc_end[];
extern uint32_t data_image[], data_start[], data_end[];
extern uint32_t bss_start[], bss_end[], stack_limit[], stack_top[];

int main(void);

static void load(uint32_t *to, const uint32_t *end, const uint32_t *from) {
  while (to < end) *to++ = *from++;
}

void reset_handler(void) {
  CPACR |= FPU_ON;
  __asm__ volatile("dsb\n\tisb" ::: "memory");

  uint32_t *sp;
  __asm__ volatile("mov %0, sp" : "=r"(sp));
  for (volatile uint32_t *word = stack_limit; word < sp; word++) *word = PAINT;

  load(ramfunc_start, ramfunc_end, ramfunc_image);
  load(data_start, data_end, data_image);
  for (uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
  __asm__ volatile("dsb\n\tisb" ::: "memory");
  board_exit(main());
}

static void fault_handler(void) {
  board_print("FAILED: a processor fault\n");
  board_exit(1);
}

__attribute__((used, section(".vectors"))) static const struct {
  uint32_t *stack;
  void (*handlers[15])(void);
} vectors = {
    stack_top,
    {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler,
     fault_handler, [14] = systick_handler},
};

size_t board_stack_bytes(void) {
  const volatile uint32_t *word = stack_limit;
  CHECK(*word == PAINT);
  while (*word == PAINT) word++;
  return (uintptr_t)stack_top - (uintptr_t)word;
}

static size_t heap_bytes;

size_t board_heap_bytes(void) { return heap_bytes; }

/* Only the C library calls this, which link-time optimization cannot see. */
__attribute__((used)) void *_sbrk(ptrdiff_t more) {
  uintptr_t end = (uintptr_t)bss_end + heap_bytes;
  if (end + more > (uintptr_t)stack_limit) {
    errno = ENOMEM;
    return (void *)-1;
  }
  heap_bytes += more;
  return (void *)end;
}
