package child

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pki"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// Certificate has the fields of formation.Certificate, which documents them.
type Certificate struct {
	IsCA                  bool
	Issuer, CommonName    string
	DNSNames, IPAddresses []string
	Lifetime              time.Duration
}

const (
	defaultLifetime   = 90 * 24 * time.Hour
	defaultCALifetime = 10 * 365 * 24 * time.Hour
	shortestLifetime  = time.Minute
	maxCommonName     = 64
)

func (c *Certificate) keys() []string {
	switch {
	case c == nil:
		return nil
	case c.IsCA:
		return []string{pki.BundleKey, pki.RotationKey, pki.CertKey, pki.PrivateKey}
	}
	return []string{pki.BundleKey, pki.CertKey, pki.PrivateKey}
}

func (c *Certificate) isCA() bool { return c != nil && c.IsCA }

func (c *Certificate) check() error {
	if c == nil {
		return nil
	}
	hasNames := len(c.DNSNames)+len(c.IPAddresses) > 0
	errs := []error{
		fault.If(c.IsCA && (hasNames || c.Issuer != ""), "a CA has no issuer, DNS names or IP addresses"),
		fault.If(!c.IsCA && c.Issuer == "", "it names no CA"),
		fault.If(!hasNames && c.CommonName == "", "the certificate has no name: give it a DNS name, an IP address or a common name"),
		fault.If(len(c.CommonName) > maxCommonName, "the common name is longer than %d bytes", maxCommonName),
		fault.If(c.Lifetime != 0 && c.Lifetime < shortestLifetime, "the lifetime %s is less than a minute", c.Lifetime),
	}
	for _, name := range c.DNSNames {
		errs = append(errs, fault.If(len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0, `%q is no DNS name in lower case, with at most a leading "*."`, name))
	}
	for _, address := range c.IPAddresses {
		errs = append(errs, fault.If(net.ParseIP(address) == nil, "%q is no IP address", address))
	}
	return errors.Join(errs...)
}

func (c *Certificate) spec() pki.Spec {
	spec := pki.Spec{CommonName: c.CommonName, DNSNames: c.DNSNames, Lifetime: cmp.Or(c.Lifetime, defaultLifetime)}
	if c.IsCA {
		spec.Lifetime = cmp.Or(c.Lifetime, defaultCALifetime)
	}
	for _, address := range c.IPAddresses {
		spec.IPAddresses = append(spec.IPAddresses, net.ParseIP(address))
	}
	return spec
}

// linkIssuer has a certificate written after its CA.
func (c *child) linkIssuer() error {
	if c.policy.Certificate == nil || c.policy.Certificate.IsCA {
		return nil
	}
	id := c.ID.Beside(kinds.Secret, c.policy.Certificate.Issuer)
	ca := c.all.wanted[id]
	if ca == nil || !ca.policy.Certificate.isCA() {
		return errors.New("its CA, " + id.String() + ", is not in the formation")
	}
	ca.issued = append(ca.issued, c)
	return fault.Within("its CA "+id.String(), c.follow(ca))
}

// lookAhead finds out whether a CA that is taking over may take its next step. It asks about
// workloads of any group, so it has to come while none of them is converging.
func (s *secret) lookAhead(ctx context.Context, c *child) {
	if !c.policy.Certificate.isCA() {
		return
	}
	if data, err := c.ownData(ctx); err != nil || !pki.IsRotating(data) {
		return
	}
	leftOut, _ := c.all.Inventory(Dropped)
	s.rolledOut = !c.all.awaiting || !slices.ContainsFunc(leftOut, func(old Existing) bool { return kinds.MakesPods(old.ID.Kind) })
	for _, certificate := range c.issued {
		for _, user := range certificate.usedBy {
			s.rolledOut = s.rolledOut && user.hasRolledOut(ctx, certificate.ID)
		}
	}
}

// hasRolledOut reports whether every pod that the workload restarts for the input has its present content.
func (c *child) hasRolledOut(ctx context.Context, id object.ID) bool {
	if !slices.ContainsFunc(c.inputs, func(in input) bool { return in.id == id && in.rolls }) {
		return true
	}
	live, err := c.env.Read.Object(ctx, c.ID)
	if err != nil || live == nil {
		return err == nil
	}
	stamp, stampErr := c.stampInputs(ctx)
	tree, err := manifest.DecodeContent(live)
	running := cmp.Or(tree.Get(diff.StampPath(c.ID.Kind)), tree.Get(manifest.Annotation(ownership.BaselineKey)))
	return errors.Join(stampErr, err) == nil && running == stamp && c.askHealth(ctx, live).IsReady()
}

// ownData returns nil for a Secret that is missing, or is a stranger's.
func (c *child) ownData(ctx context.Context) (pki.Data, error) {
	live := c.env.Read.Peek(c.ID)
	if live == nil {
		return nil, nil
	}
	if relation, _ := c.env.Judge.Relation(ownership.MarkOf(c.ID, live), live); relation != ownership.Ours && relation != ownership.Returning {
		return nil, nil
	}
	return SecretData(ctx, c.env, c.ID)
}

// certify returns what the Secret of a CA or a certificate should hold, and has the owner woken when that changes.
func (s *secret) certify(ctx context.Context, c *child, live pki.Data) (next pki.Data, err error) {
	var due time.Time
	now, wanted := c.env.Wake.Now(), c.policy.Certificate
	if wanted.IsCA {
		users := pki.Users{RolledOut: s.rolledOut}
		for _, certificate := range c.issued {
			data, err := certificate.ownData(ctx)
			if err != nil {
				return nil, err
			}
			if data != nil {
				users.Secrets = append(users.Secrets, data)
			}
		}
		next, due, err = pki.CA(live, wanted.spec(), users, now)
	} else {
		ca, readErr := c.all.wanted[c.ID.Beside(kinds.Secret, wanted.Issuer)].ownData(ctx)
		if readErr != nil || isPlaceholder(ca[pki.PrivateKey]) { // a plan has not made the CA's key
			return nil, readErr
		}
		next, due, err = pki.Leaf(live, ca, wanted.spec(), now)
	}
	if errors.Is(err, pki.ErrNoCA) {
		return nil, health.Waiting(status.ReasonInputMissing, "waiting for its CA, Secret %s", wanted.Issuer).Err()
	}
	c.env.Wake.Reached(due)
	return next, err
}
