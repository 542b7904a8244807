package controlplane

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

func loopbackURL(port int) string { return "https://" + net.JoinHostPort(loopback, strconv.Itoa(port)) }

// freePort picks a port below the kernel's ephemeral range, where no outgoing
// connection can take it while the API server is stopped.
func freePort() (int, error) {
	var err error
	for range 100 {
		port := 20000 + rand.IntN(10000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port))); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

func etcdFlags(port int) []string {
	return []string{
		"--data-dir=etcd",
		"--listen-client-urls=" + loopbackURL(port),
		"--advertise-client-urls=" + loopbackURL(port),
		"--cert-file=" + certFile, "--key-file=" + keyFile, "--trusted-ca-file=" + caFile, "--client-cert-auth",
		"--listen-peer-urls=" + loopbackURL(0),
		"--initial-advertise-peer-urls=" + loopbackURL(0),
		"--initial-cluster=default=" + loopbackURL(0),
		"--peer-cert-file=" + certFile, "--peer-key-file=" + keyFile, "--peer-trusted-ca-file=" + caFile, "--peer-client-cert-auth",
		"--enable-grpc-gateway=false",
		"--unsafe-no-fsync",
		"--watch-progress-notify-interval=5s",
		// Even a lone member waits for an election before it serves.
		"--heartbeat-interval=20", "--election-timeout=100",
		"--log-level=warn",
	}
}

func apiServerFlags(port, etcdPort int) []string {
	return []string{
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none", // Endpoints may not hold a loopback address
		"--secure-port=" + strconv.Itoa(port),
		"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile, "--client-ca-file=" + caFile,
		"--etcd-servers=" + loopbackURL(etcdPort),
		"--etcd-certfile=" + certFile, "--etcd-keyfile=" + keyFile, "--etcd-cafile=" + caFile,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-cluster-ip-range=198.19.0.0/16", // reserved for tests, so it names no real host
		"--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement,PodSecurity",
		"--allow-privileged",
	}
}

func clientFlags(kubeconfig string) []string {
	return []string{
		"--kubeconfig=" + kubeconfig,
		"--kube-api-qps=100000", "--kube-api-burst=100000",
		"--leader-elect=false",
		"--bind-address=" + loopback, "--secure-port=0",
	}
}

func controllerManagerFlags(disabled []string) []string {
	return append(clientFlags(shieldedKubeconfigFile),
		"--controllers="+strings.Join(append([]string{"*"}, disabled...), ",-"),
		"--root-ca-file="+caFile, "--service-account-private-key-file="+keyFile,
		// The simulated kubelet sends no heartbeats.
		"--node-monitor-grace-period=8760h", "--node-startup-grace-period=8760h",
		// A claim that loses a race with its class or volume waits this long.
		"--pvclaimbinder-sync-period=2s",
		// The default is a system folder, which it would create.
		"--flex-volume-plugin-dir=flexvolume",
	)
}
