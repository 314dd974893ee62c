/* The Universal Chess Interface, through which chess programs drive an engine. */
#pragma once

/* Returns at `quit`, or at the end of the input. */
void speak_uci(void);
