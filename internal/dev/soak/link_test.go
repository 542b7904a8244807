package soak

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/formation-sdk/formation/formation/formationtest"
)

// A link is one replica's way to the API server. It is a proxy on loopback, since "run" takes a
// kubeconfig and no transport. It acts as the replica's service account, and makes the weather.
type link struct {
	*formationtest.Tap
	*deployment
	server   *httptest.Server
	url      string
	upstream http.RoundTripper

	elected  atomic.Bool            // the server has taken a write of the lease
	deposed  atomic.Bool            // another replica has led since
	leaseBid atomic.Pointer[[]byte] // the latest such write, which has the replica's identity

	writing sync.RWMutex

	mu      sync.Mutex
	watches map[*http.Request]context.CancelFunc
}

func newLink(d *deployment) (*link, error) {
	config := d.Cluster.Config()
	config.Impersonate.UserName = d.account
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	l := &link{Tap: formationtest.NewTap(config), deployment: d, watches: map[*http.Request]context.CancelFunc{}}
	if l.upstream, err = rest.TransportFor(l.Config()); err != nil {
		return nil, err
	}
	l.Intercept(l.screen)
	secret := "/" + rand.Text() // other users of the machine can reach loopback too
	l.server = httptest.NewServer(http.StripPrefix(secret, &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:    l,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }, // drops the connection
		ErrorLog:     log.New(io.Discard, "", 0),
	}))
	l.url = l.server.URL + secret
	return l, nil
}

// cut returns once the last write has been answered, so that none lands behind a successor's back.
func (l *link) cut() {
	l.CutOffAfter(0)
	l.server.CloseClientConnections()
	l.server.Close()
}

// screen sees each request before the server does.
func (l *link) screen(r formationtest.Request) error {
	switch {
	case !r.IsWrite():
	case r.Resource == "leases":
		l.leaseBid.Store(&r.Body)
	case l.deposed.Load():
		l.violate("a leader of %s sent %s after another had taken over", l.name, r)
	case !l.elected.Load():
		l.violate("a standby of %s sent %s", l.name, r)
	}
	switch {
	case l.weather.strikes(throttled):
		if l.weather.toss() {
			return apierrors.NewTooManyRequests("injected", 1) // client-go tries again by itself
		}
		return apierrors.NewTooManyRequests("injected", 0)
	case l.weather.strikes(serverError):
		return apierrors.NewInternalError(errors.New("injected"))
	}
	return nil
}

// RoundTrip adds the faults that a Tap does not have.
func (l *link) RoundTrip(req *http.Request) (*http.Response, error) {
	write, starting := req.Method != http.MethodGet, l.serverStarting.Load()
	lease := strings.Contains(req.URL.Path, "/leases")
	if write { // it reaches the server even if its sender has died
		req = req.WithContext(context.WithoutCancel(req.Context()))
		defer l.order(lease)()
	} else if query := req.URL.Query(); query.Get("watch") == "true" {
		if resumed := !query.Has("sendInitialEvents"); resumed && l.weather.strikes(expiredWatch) {
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(expired))}, nil
		}
		req = l.droppable(req)
	}
	response, err := l.upstream.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusForbidden && !starting && !l.serverStarting.Load() {
		return response, l.checkRefusal(response)
	}
	if req.URL.Query().Has("watch") {
		response.Body = lateEvents{response.Body, l.weather}
	}
	if !write {
		return response, nil
	}
	accepted := response.StatusCode < http.StatusMultipleChoices
	lost := accepted && l.weather.strikes(lostReply)
	if accepted && lease {
		l.elected.Store(true)
	}
	if !lease {
		l.note("%s: %s %s: %d, lost: %t", l.name, req.Method, req.URL.Path, response.StatusCode, lost)
	}
	if !lost {
		return response, nil
	}
	if err := response.Body.Close(); err != nil || l.weather.toss() {
		return nil, io.ErrUnexpectedEOF
	}
	// This is what a server that has timed out says, and client-go then sends the write again.
	return &http.Response{StatusCode: http.StatusGatewayTimeout, Header: http.Header{"Retry-After": {"0"}}, Body: http.NoBody}, nil
}

// order keeps a lease's release from overtaking a write. A lease is no fence, so no operator
// could allow for one that lands after its successor has listed.
func (l *link) order(lease bool) (done func()) {
	lock := l.writing.RLocker()
	if lease {
		lock = &l.writing
	}
	lock.Lock()
	return lock.Unlock
}

// expired is how the server ends a watch that resumes from a version it no longer has.
const expired = `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410,"message":"too old resource version"}}`

func (l *link) droppable(req *http.Request) *http.Request {
	ctx, drop := context.WithCancel(req.Context())
	req = req.WithContext(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watches[req] = drop
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.watches, req)
	})
	return req
}

// lateEvents lets one kind's cache fall behind the others, and behind the replica's own writes.
type lateEvents struct {
	io.ReadCloser
	weather *weather
}

func (e lateEvents) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if n > 0 && e.weather.strikes(lateEvent) {
		<-time.After(400 * time.Millisecond)
	}
	return n, err
}

// dropWatches drops all at once. What a hold has kept back is lost with them.
func (l *link) dropWatches() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, drop := range l.watches {
		l.tally.add(droppedWatch)
		drop()
	}
}

// lacksPermission has the words of RBAC, and of the admission that guards owner references.
var lacksPermission = regexp.MustCompile(`[ -~]*(cannot \w+ resource|you can't (delete|set finalizers))[ -~]*`)

func (l *link) checkRefusal(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	if words := lacksPermission.Find(body); words != nil {
		l.violate("the manifests of %s lack a permission: %s", l.name, words)
	}
	err = errors.Join(err, response.Body.Close())
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

// holds reports whether the replica is the one that a lease names.
func (l *link) holds(identity string) bool {
	bid := l.leaseBid.Load()
	return identity != "" && bid != nil && bytes.Contains(*bid, []byte(identity))
}
