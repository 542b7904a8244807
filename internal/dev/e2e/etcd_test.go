package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/formation-sdk/formation/internal/dev/e2e/image"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

const (
	etcdClusters = "etcdclusters.etcd.formation-sdk.io"
	etcdBackups  = "etcdbackups.etcd.formation-sdk.io"
	etcdUsers    = "etcdusers.etcd.formation-sdk.io"

	// These are the versions in etcd/*/go.mod.
	oldEtcd, newEtcd = "3.6.15", "3.7.2"
	writerImage      = "formation.test/etcdwriter:1"
)

// publishEtcd builds etcd from its Go modules, and lays it out as its own image does.
func publishEtcd(t *testing.T) {
	for _, version := range []string{oldEtcd, newEtcd} {
		var files image.Files
		for program, module := range map[string]string{"etcd": "server", "etcdctl": "etcdctl", "etcdutl": "etcdutl"} {
			path, err := build(t.Context(), "etcd/"+version[:3], "go.etcd.io/etcd/"+module+"/v3", program+"-"+version)
			expect.NoError(t, err)
			files.Program("/usr/local/bin/"+program, path)
		}
		expect.NoError(t, publish(t.Context(), "formation.test/etcd:v"+version, &files, v1.Config{Env: []string{"PATH=/usr/local/bin"}}))
	}
	writer, err := build(t.Context(), ".", "./etcdwriter", "etcdwriter")
	expect.NoError(t, err)
	var files image.Files
	files.Program("/writer", writer)
	expect.NoError(t, publish(t.Context(), writerImage, &files, v1.Config{Entrypoint: []string{"/writer"}}))
}

func (s site) applyEtcd(name, version, more string) {
	s.apply(`{apiVersion: etcd.formation-sdk.io/v1alpha1, kind: EtcdCluster, metadata: {name: %s},
  spec: {replicas: 1, repository: formation.test/etcd, version: %s, storage: {size: 100Mi}, %s}}`, name, version, more)
}

func (s site) changeEtcd(spec string) {
	s.Helper()
	began := time.Now()
	s.kubectl("patch", etcdClusters, "store", "--type=merge", `--patch={"spec": `+spec+`}`)
	s.awaitReady(etcdClusters, "store")
	s.Logf("%s: %s took %s", began.Format(time.TimeOnly), spec, time.Since(began).Round(time.Second))
}

// etcdctl runs in a member's pod, as root.
func (s site) etcdctl(pod string, args ...string) (out string) {
	s.Helper()
	const dir = "/etc/etcd/root/"
	headless := pod[:strings.LastIndexByte(pod, '-')]
	s.await(func() (err error) {
		out, err = s.tryKubectl("", slices.Concat([]string{
			"exec", pod, "--container=etcd", "--", "etcdctl", "--endpoints=https://" + pod + "." + headless + ":2379",
			"--cacert=" + dir + "ca.crt", "--cert=" + dir + "tls.crt", "--key=" + dir + "tls.key",
		}, args)...)
		return err
	})
	return out
}

// voters returns the ID of each member that has started and votes, by name.
func (s site) voters() map[string]string {
	s.Helper()
	ids := map[string]string{}
	for line := range strings.Lines(s.etcdctl("store-0", "member", "list")) {
		if fields := strings.Split(strings.TrimSpace(line), ", "); fields[1] == "started" && fields[5] == "false" {
			ids[fields[2]] = fields[0]
		} else {
			ids[line] = ""
		}
	}
	return ids
}

func (s site) expectVoters(n int) {
	s.Helper()
	expect.Equal(s, "voters", slices.Sorted(maps.Keys(s.voters())), []string{"store-0", "store-1", "store-2", "store-3", "store-4"}[:n])
}

func (s site) memberSecret(key string) string {
	return string(harness.Get(s.Site, &corev1.Secret{ObjectMeta: harness.Named("store-member")}).Data[key])
}

func (s site) startWriter() {
	s.apply(`{apiVersion: etcd.formation-sdk.io/v1alpha1, kind: EtcdUser, metadata: {name: shop},
  spec: {cluster: store, username: shop, permissions: [{prefix: /shop/, access: ReadWrite}]}}`)
	s.awaitReady(etcdUsers, "shop")
	s.apply(`{apiVersion: v1, kind: Pod, metadata: {name: writer}, spec: {restartPolicy: Never, volumes: [{name: tls, secret: {secretName: store-client}}],
  containers: [{name: writer, image: %q, args: ["https://store-client:2379"], envFrom: [{secretRef: {name: shop-login}}], volumeMounts: [{name: tls, mountPath: /tls}]}]}}`, writerImage)
	s.await(func() error {
		out, err := s.tryKubectl("", "logs", "writer")
		if err == nil && !strings.Contains(out, "acknowledged") {
			err = fmt.Errorf("no write was acknowledged: %s", out)
		}
		return err
	})
	// The test's CA changes in seconds, and not minutes. A change to a pod has the kubelet refresh its files at once.
	go wait.Until(func() {
		_ = s.Patch(s.Context(), harness.At(s.Site, &corev1.Pod{ObjectMeta: harness.Named("writer")}), harness.MergePatch(`{"metadata":{"annotations":{"poke":"%d"}}}`, time.Now().Unix()))
	}, 3*time.Second, s.Context().Done())
}

// stopWriter returns what acknowledgements does, once the writer has ended.
func (s site) stopWriter(since time.Time) (keys []string, longest time.Duration, began time.Time) {
	end := time.Now()
	s.kubectl("patch", "pod", "writer", `--patch={"spec": {"activeDeadlineSeconds": 1}}`)
	s.kubectl("wait", "pod/writer", "--for=jsonpath={.status.containerStatuses[0].state.terminated}", "--timeout=1m")
	return s.acknowledgements(since, end)
}

// acknowledgements returns the acknowledged keys, the longest wait for one between two times, and when that wait began.
func (s site) acknowledgements(since, end time.Time) (keys []string, longest time.Duration, began time.Time) {
	last := since
	waitEnds := func(at time.Time) {
		if at.Sub(last) > longest {
			longest, began = at.Sub(last), last
		}
		last = at
	}
	for line := range strings.Lines(s.kubectl("logs", "writer")) {
		var (
			key string
			at  int64
		)
		if _, err := fmt.Sscanf(line, "acknowledged %s %d", &key, &at); err == nil {
			keys = append(keys, key)
			if acknowledged := time.UnixMilli(at); acknowledged.After(last) {
				waitEnds(acknowledged)
			}
		}
	}
	waitEnds(end)
	return keys, longest, began
}

// mostDownAtOnce counts a member as down from the deletion of its pod until a successor is first ready.
// The last pod of a member that was removed has no successor, and counts until it is gone.
func mostDownAtOnce(changes []harness.Change) (most int) {
	isMember := func(c harness.Change) bool { return c.Object.GetLabels()["formation/workload"] == "store" }
	changes = slices.DeleteFunc(changes, func(c harness.Change) bool { return !isMember(c) })
	down, served := sets.New[string](), sets.New[types.UID]()
	for i, c := range changes {
		pod := c.Object.(*corev1.Pod)
		if podReady(pod) == nil {
			served.Insert(pod.UID)
		}
		returns := slices.ContainsFunc(changes[i+1:], func(later harness.Change) bool { return later.Object.GetName() == pod.Name })
		if isUp := served.Has(pod.UID) && pod.DeletionTimestamp == nil; isUp || c.Gone && !returns {
			down.Delete(pod.Name)
		} else {
			down.Insert(pod.Name)
		}
		most = max(most, down.Len())
	}
	return most
}

func TestEtcdLosesNoWriteWhileItsOperatorIsKilled(t *testing.T) {
	publishEtcd(t) // before the other tests go on, as a first build takes minutes of all cores
	t.Parallel()
	s := newControllersSite(t)
	killed := operator{name: "etcd", dir: root + "/examples/etcd", pkg: "./cmd", hasKiller: true}
	release := s.chartOf(killed)
	release.install()
	s.stopAtTheEnd(killed)
	s.applyEtcd("store", oldEtcd, "")
	s.awaitReady(etcdClusters, "store")
	s.startWriter()
	s.serveThroughUpgradeAndUninstall(release)
	finishApplies := s.applySteadily(killed)
	s.handOverToKilled(killed, release)

	s.changeEtcd(`{"replicas": 3}`)
	s.expectVoters(3)
	pods, quorate := harness.Record(s.Site, &corev1.PodList{}), time.Now()
	s.changeEtcd(`{"replicas": 5}`)
	s.expectVoters(5)
	s.changeEtcd(`{"replicas": 3}`)
	s.expectVoters(3)

	s.expectAnswer(newEtcd, "100Mi", false, "Warning: this restarts 3 pods of StatefulSet "+s.Namespace+"/store")
	s.changeEtcd(`{"version": "` + newEtcd + `"}`)
	s.expectAnswer(oldEtcd, "100Mi", true, "cannot go from version "+newEtcd+" to "+oldEtcd)
	s.expectAnswer(newEtcd, "50Mi", true, `claim template "data" cannot shrink from 100Mi to 50Mi`)
	expect.Equal(s, "members at the new version", strings.Count(s.etcdctl("store-0", "endpoint", "status", "--cluster"), ", "+newEtcd+", "), 3)

	// A certificate that would outlast its lifetime is renewed at once. So is a CA.
	certificate, ca := s.memberSecret("tls.crt"), s.memberSecret("ca.crt")
	s.changeEtcd(`{"tls": {"lifetime": "24h", "caLifetime": "30m"}}`)
	s.await(func() error {
		if bundle := s.memberSecret("ca.crt"); strings.Contains(bundle, ca) {
			return fmt.Errorf("the old CA is still among the %d that are trusted", strings.Count(bundle, "BEGIN"))
		}
		return nil
	})
	expect.Equal(s, "the certificate is the old one", s.memberSecret("tls.crt") == certificate, false)
	s.changeEtcd(`{"backups": {"schedule": "* * * * *", "keep": 1}}`)

	before := s.voters()
	s.kubectl("delete", "persistentvolumeclaim/data-store-0", "pod/store-0", "--wait=false")
	s.await(func() error {
		if after := s.voters(); len(after) != 3 || after["store-0"] == "" || after["store-0"] == before["store-0"] {
			return fmt.Errorf("store-0 should vote under a new ID: %v", after)
		}
		return nil
	})
	s.awaitReady(etcdClusters, "store")

	finishApplies()
	acknowledged, longestWait, waitBegan := s.stopWriter(quorate)
	stored := s.etcdctl("store-0", "get", "--prefix", "/shop/")
	lost := sets.New(acknowledged...).Delete(strings.Split(stored, "\n")...)
	s.Logf("%d writes were acknowledged, and %d lost; the longest wait for one was %s, from %s", len(acknowledged), lost.Len(), longestWait, waitBegan.Format(time.TimeOnly))
	expect.Equal(s, "lost writes", sets.List(lost), []string{})
	expect.Equal(s, "members down at once", mostDownAtOnce(pods.All()), 1)
	if longestWait > 15*time.Second {
		s.Errorf("no write was acknowledged for %s, which is more than an election explains", longestWait)
	}

	s.await(func() error {
		if scheduled := s.kubectl("get", etcdBackups, "--no-headers"); !strings.Contains(scheduled, " True ") {
			return fmt.Errorf("no scheduled backup is ready: %s", scheduled)
		}
		return nil
	})
	s.kubectl("patch", etcdClusters, "store", "--type=merge", `--patch={"spec": {"backups": null}}`)
	s.apply(`{apiVersion: etcd.formation-sdk.io/v1alpha1, kind: EtcdBackup, metadata: {name: last}, spec: {cluster: store}}`)
	s.awaitReady(etcdBackups, "last")
	s.kubectl("delete", etcdUsers, "shop", "--timeout=2m")
	expect.Equal(s, "users", s.etcdctl("store-0", "user", "list"), "root")
	s.kubectl("delete", etcdClusters, "store")
	s.applyEtcd("restored", newEtcd, "restoreFrom: last")
	s.awaitReady(etcdClusters, "restored")
	expect.Equal(s, "restored keys and values", s.etcdctl("restored-0", "get", "--prefix", "/shop/"), stored)

	kills := strings.Count(s.kubectl("logs", killed.namespace(), "deployment/killed"), "signal: killed")
	if s.Logf("the operator was killed %d times", kills); kills < 10 {
		s.Error("that is too few")
	}
}
