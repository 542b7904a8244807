package formationtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A Tap sits in the transport of the clients that are made from [Tap.Config]. It records
// their requests, and injects faults into them. Other clients are not affected. Get one from
// [NewTap]. It needs no closing, and its methods are safe for concurrent use.
type Tap struct {
	config       *rest.Config
	interceptors rules[func(Request) error]
	holds        rules[watchHold]

	mu       sync.Mutex
	requests []*Request
	cutOff   *cutOff
}

// NewTap returns a tap for clients of the server in config, with no fault in force. It copies
// config, so clients that are made from the original do not go through the tap.
func NewTap(config *rest.Config) *Tap {
	t := &Tap{config: rest.CopyConfig(config)}
	t.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tapTransport{tap: t, next: next} })
	return t
}

// Config returns a configuration whose clients go through the tap. Each call returns a copy
// that the caller may change, except for WrapTransport, which holds the tap.
func (t *Tap) Config() *rest.Config { return rest.CopyConfig(t.config) }

// Requests returns a snapshot of the requests since the last [Tap.Reset], in the order in
// which they began. It includes those that are still in flight, and those that the tap
// failed. The tap keeps every request and its body in memory until Reset.
func (t *Tap) Requests() []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	requests := make([]Request, len(t.requests))
	for i, request := range t.requests {
		requests[i] = *request
	}
	return requests
}

// Reset forgets the requests that have begun so far, including open watches. Faults stay in
// force, and a cut-off keeps its count.
func (t *Tap) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = nil
}

// Intercept calls check before each later request is sent, until remove is called. If check
// returns an error, the request is recorded but not sent. An API error, such as
// [apierrors.NewConflict] makes, reaches the client as the server's reply, and any other
// error as a failure of the transport.
//
// Each call of check has its own goroutine, so check must be safe for concurrent use, and
// must not call t.Fatal. It may block, which delays the request until check returns or the
// request is canceled. Several checks are called oldest first, up to the first error.
//
// Calling remove again does nothing. It does not wait for the calls of check that have begun.
func (t *Tap) Intercept(check func(Request) error) (remove func()) {
	return t.interceptors.add(check)
}

func (t *Tap) intercept(ctx context.Context, request Request) error {
	for _, check := range t.interceptors.all() {
		verdict := make(chan error, 1)
		go func() { verdict <- (*check)(request) }()
		select {
		case err := <-verdict:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

type tapTransport struct {
	tap  *Tap
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport below, to close its connections.
func (tt tapTransport) WrappedRoundTripper() http.RoundTripper { return tt.next }

func (tt tapTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil && req.Body != http.NoBody {
		var err error
		body, err = io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, fmt.Errorf("read the request's body: %w", err)
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	t, request := tt.tap, describe(req, body)
	t.mu.Lock()
	t.requests = append(t.requests, &request)
	t.mu.Unlock()

	response, err := tt.answer(req, request)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	request.Code = response.StatusCode
	return response, nil
}

func (tt tapTransport) answer(req *http.Request, request Request) (*http.Response, error) {
	if tt.tap.isCutOff() {
		return nil, errCutOff
	}
	if err := tt.tap.intercept(req.Context(), request); err != nil {
		if status := apierrors.APIStatus(nil); errors.As(err, &status) {
			return statusResponse(req, status.Status())
		}
		return nil, err
	}
	response, err := tt.tap.send(tt.next, req, request)
	if err == nil && request.Verb == "watch" {
		response.Body = newWatchBody(req.Context(), tt.tap, request.Resource, response.Body)
	}
	return response, err
}

// statusResponse is the reply with which the API server would report status.
func statusResponse(req *http.Request, status metav1.Status) (*http.Response, error) {
	status.APIVersion, status.Kind = "v1", "Status"
	status.Status = cmp.Or(status.Status, metav1.StatusFailure)
	status.Code = cmp.Or(status.Code, http.StatusInternalServerError)
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		header.Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	code := int(status.Code)
	return &http.Response{
		Status: fmt.Sprintf("%d %s", code, http.StatusText(code)), StatusCode: code,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
		Request: req,
	}, nil
}
