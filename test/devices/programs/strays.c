#include "devices.h"

void read(void) { show("value", REG(ADDRESS)); }
void write(void) { REG(ADDRESS) = 1; }

void write_and_read(void) {
  REG(ADDRESS) = REG(ADDRESS + 4) = 7;
  show("fixed", REG(ADDRESS));
  show("kept", REG(ADDRESS + 4));
}
