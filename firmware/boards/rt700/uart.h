#pragma once

// Starts the console. The clocks must be running.
void uart_init(void);
