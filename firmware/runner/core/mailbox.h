// The firmware's side of the mailbox, in memory or on the UART.
#pragma once

#include "et_cm33/mailbox_format.h"

namespace et_cm33::mailbox {

// Takes the host's request, if there is one. A damaged request ends the run.
void receive();

// The request that is being served. Null when the host sent none.
const Header* request();

// The request's next input. Read them all before adding an output, which overwrites them.
const uint8_t* next_input(size_t& bytes);

void add_output(uint32_t dtype, const void* data, size_t bytes);

// If the host has another request for this start, answers this one and takes that.
bool advance();

// Answers the last request, if there was one.
void send_reply();

}  // namespace et_cm33::mailbox
