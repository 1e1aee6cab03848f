#include "critical.h"
bool choosing[PROCS];
byte ticket[PROCS];

active [PROCS] proctype seat() {
    byte mine, other;
    choosing[_pid] = true;
    for (other : 0 .. PROCS - 1) {
        mine = (ticket[other] > mine -> ticket[other] : mine)
    };
    atomic { mine++; ticket[_pid] = mine };
    choosing[_pid] = false;
    for (other : 0 .. PROCS - 1) {
        if
        :: other == _pid
        :: else ->
            !choosing[other];
            !ticket[other] || ticket[other] * PROCS + other > mine * PROCS + _pid
        fi
    };
    mine = 0;
    critical();
    ticket[_pid] = 0
}
