#pragma once

// Copies the table to where Linux looks for it when a bootloader has started the core.
void publish_resource_table(void);
