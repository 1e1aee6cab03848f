#include "critical.h"
byte tail, next[PROCS];
bool locked[PROCS];

active [PROCS] proctype seat() {
    byte neighbour;
    next[_pid] = 0;
    d_step { neighbour = tail; tail = _pid + 1 };
    if
    :: neighbour ->
        locked[_pid] = true;
        d_step { next[neighbour - 1] = _pid + 1; neighbour = 0 };
        !locked[_pid]
    :: else
    fi;
    critical();
    if
    :: next[_pid]
    :: else ->
        if
        :: d_step { tail == _pid + 1; tail = 0 }; goto left
        :: tail != _pid + 1 -> next[_pid]
        fi
    fi;
    neighbour = next[_pid];
    d_step { locked[neighbour - 1] = false; neighbour = 0 };
left:
}
