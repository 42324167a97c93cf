/* shed.h: Paho keeps one receive buffer for all its clients, as large as the largest packet so far,
 * and has no call to shrink it. It does lend that buffer to a connection whose packet is
 * incomplete, and frees it if that connection ends. */
#pragma once

/* Gives the buffer back to the system, by half an answer to a client of its own on loopback. It
 * takes seconds at most, and does nothing if that fails. Not from Paho's callbacks. */
void sg_shed_paho_buffer(int cancel_fd);
