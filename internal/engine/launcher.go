package engine

import (
	"errors"

	"github.com/celer/celer/transport"
)

// reportEcho tells the launcher if this node's failure is another's, whatever the program makes of the error.
func (e *Engine) reportEcho() {
	err := e.Err()
	if _, lost := errors.AsType[*transport.LostError](err); lost {
		e.link.ReportLoss(err.Error())
	} else if IsEcho(err) {
		e.link.Report(err.Error(), true)
	}
}
