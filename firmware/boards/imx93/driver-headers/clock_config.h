// The Ethos-U driver includes the EVK's header of this name, and needs only this from it.
#pragma once

#include "fsl_clock.h"
