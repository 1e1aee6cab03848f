#include "critical.h"
byte next, serving;

active [PROCS] proctype seat() {
    byte ticket;
    d_step { ticket = next % PROCS; next++ };
    if
    :: ticket == PROCS - 1 -> next = next - PROCS
    :: else
    fi;
    serving == ticket;
    critical();
    d_step { serving = (ticket + 1) % PROCS; ticket = 0 }
}
