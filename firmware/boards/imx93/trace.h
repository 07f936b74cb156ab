#pragma once

// Empties the trace and publishes the resource table.
void trace_init(void);
