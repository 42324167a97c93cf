/* control.h: answers the control socket and the metrics port, on the main loop. */
#pragma once

#include "daemon/gateway.h"

typedef struct SgControl SgControl;

/* Takes the listening socket @fd. Borrows @gateway and @config. */
SgControl *sg_control_new(int fd, SgGateway *gateway, const SgGatewayConfig *config);
void sg_control_free(SgControl *control);

/* Reloads on the loop's next turn, and logs the verdict. */
void sg_control_reload(SgControl *control);

/* Tries again to open the metrics port if that failed: readings must not wait for it. */
void sg_control_retry(SgControl *control);

/* Already judged. */
SgSnapshot *sg_control_snapshot(SgControl *control);
