/* The machine's limit: independent random loads through the port's own primitives, with no protocol.
 * Usage: bare_loads WORDS LOADS. Prints nanoseconds per load. */
#include <stdio.h>
#include <stdlib.h>

#include "../../shmcons/registers/machine.h"

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    long words = atol(argv[1]), loads = atol(argv[2]);
    long *memory = malloc(8 * words);
    if (!memory) return 1;
    for (long at = 0; at < words; at++) shm_store(memory + at, at); /* touch every page first */
    unsigned long long state = 1;
    long began = shm_nanoseconds();
    for (long done = 0; done < loads; done++) shm_load(memory + shm_below(&state, words));
    printf("%f\n", (double)(shm_nanoseconds() - began) / loads);
    return 0;
}
