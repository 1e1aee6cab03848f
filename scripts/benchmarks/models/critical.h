/* What the models share. A spin is a blocking guard wherever it can be, which is spin's cheapest form. */
byte inside;

inline critical() {
    d_step { inside++; assert(inside == 1) };
    inside--
}
