package formationtest

import (
	"context"
	"errors"
	"io"
	"net/http"
)

var errCutOff = errors.New("the tap has cut the client off")

// A cutOff is one call of CutOffAfter. The tap's lock guards it.
type cutOff struct {
	unsent     int
	unanswered int
	done       chan struct{}
	// refused is set if the server refused the last write. Read it once done is closed.
	refused bool
}

// CutOffAfter makes the tap's clients crash, as the server sees it. Exactly n more writes
// reach the server, however many run in parallel. A write that the server refuses counts.
// Dry runs, writes of events, and writes that [Tap.Intercept] fails do not. The reply to the
// last write is lost, every later request fails, and open watches deliver nothing more.
//
// The returned channel closes when the server has answered all n writes, and so never if the
// clients send fewer. If n is zero or less, the cut-off is immediate and the channel is closed.
//
// The clients stay cut off until the next call, which starts a new count. To simulate a
// restart, give the new client a new tap.
func (t *Tap) CutOffAfter(n int) <-chan struct{} { return t.cutOffAfter(n).done }

func (t *Tap) cutOffAfter(n int) *cutOff {
	cut := &cutOff{unsent: max(n, 0), unanswered: n, done: make(chan struct{})}
	if n <= 0 {
		close(cut.done)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cutOff = cut
	return cut
}

func (t *Tap) isCutOff() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cutOff != nil && t.cutOff.unsent == 0
}

// send passes a request on, if the cut-off allows it.
func (t *Tap) send(next http.RoundTripper, req *http.Request, request Request) (*http.Response, error) {
	cut, last, err := t.admit(request)
	if err != nil {
		return nil, err
	}
	if cut == nil {
		return next.RoundTrip(req)
	}
	defer t.answered(cut)
	// A writer whose sibling was refused may cancel this request, which has been
	// counted and so must arrive.
	response, err := next.RoundTrip(req.WithContext(context.WithoutCancel(req.Context())))
	if err != nil || !last {
		return response, err
	}
	cut.refused = response.StatusCode >= http.StatusBadRequest
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	return nil, errCutOff
}

// admit returns the cut-off that the request was counted against, if any, and
// whether it is the last to pass.
func (t *Tap) admit(request Request) (cut *cutOff, last bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	event := request.Resource == "events" && (request.Group == "" || request.Group == "events.k8s.io")
	switch {
	case t.cutOff != nil && t.cutOff.unsent == 0:
		return nil, false, errCutOff
	case t.cutOff == nil || !request.IsWrite() || event:
		return nil, false, nil
	}
	t.cutOff.unsent--
	return t.cutOff, t.cutOff.unsent == 0, nil
}

func (t *Tap) answered(cut *cutOff) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cut.unanswered--; cut.unanswered == 0 {
		close(cut.done)
	}
}
