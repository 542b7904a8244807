package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Files in the sandbox, which is the servers' working directory.
const (
	caFile         = "ca.crt"
	certFile       = "admin.crt"
	keyFile        = "admin.key"
	kubeconfigFile = "kubeconfig"
	// shieldedKubeconfigFile leads to the API server by way of the shield.
	shieldedKubeconfigFile = "controller-manager.kubeconfig"
)

// writeCredentials makes an authority, and the one certificate with which the
// servers serve and everyone logs in as an administrator. As the authority is
// this cluster's alone, nothing mistakes another cluster's server for its own.
func writeCredentials(s *sandbox) (rest.TLSClientConfig, error) {
	var none rest.TLSClientConfig
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return none, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return none, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "formation-local-ca"},
		NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true,
	}
	admin := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		NotBefore: from, NotAfter: until,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
	sign := func(template *x509.Certificate, key *ecdsa.PrivateKey) ([]byte, error) {
		der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
	}

	var config rest.TLSClientConfig
	if config.CAData, err = sign(ca, caKey); err != nil {
		return none, err
	}
	if config.CertData, err = sign(admin, key); err != nil {
		return none, err
	}
	if config.KeyData, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return none, err
	}
	for name, content := range map[string][]byte{caFile: config.CAData, certFile: config.CertData, keyFile: config.KeyData} {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return none, err
		}
	}
	return config, nil
}

func writeKubeconfig(path string, config *rest.Config) error {
	const name = "formation-local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
