package controlplane

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const (
	// HostPathProvisioner is the provisioner that is built into kube-controller-manager.
	HostPathProvisioner = "kubernetes.io/host-path"
	// SimulatedProvisioner is the external provisioner to which the claims of HostPathProvisioner are handed.
	SimulatedProvisioner = "local-cluster.formation-sdk.io/host-path"

	// hostRoot is relative to the servers' working directory, which is the sandbox. The API
	// server refuses a host path with "..", so none leads out of it.
	hostRoot = "host/"

	volumesPath = "/api/v1/persistentvolumes"
	classesPath = "/apis/storage.k8s.io/v1/storageclasses"
)

// startShield starts the proxy through which kube-controller-manager reaches the API server.
//
// That program's hostPath plugin works on the real file system: it makes a folder under /tmp for each
// volume that it provisions, and removes the path of each volume that it deletes. No flag turns the deleter
// off. So the proxy shows it every host path under hostRoot, and no class with that plugin as its provisioner.
func (p *Plane) startShield() error {
	target, err := url.Parse(p.config.Host)
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(p.config.CertData, p.config.KeyData)
	if err != nil {
		return err
	}
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(p.config.CAData)
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return err
	}
	quiet := log.New(io.Discard, "", 0) // each stop of a server breaks its watches
	p.shield = &http.Server{
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert},
		ErrorLog:  quiet,
		Handler: &httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
			Transport: shieldTransport{p.http.Transport},
			ErrorLog:  quiet,
		},
	}
	go func() { _ = p.shield.ServeTLS(listener, "", "") }() // it ends with Close
	return writeKubeconfig(p.sandbox.path(shieldedKubeconfigFile), &rest.Config{
		Host: "https://" + listener.Addr().String(), TLSClientConfig: p.config.TLSClientConfig,
	})
}

type shieldTransport struct{ next http.RoundTripper }

func (t shieldTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	forVolumes, forClasses := strings.HasPrefix(request.URL.Path, volumesPath), strings.HasPrefix(request.URL.Path, classesPath)
	onlyMetadata := strings.Contains(request.Header.Get("Accept"), "as=PartialObjectMetadata")
	concerned := forVolumes || forClasses
	if !concerned || onlyMetadata {
		return t.next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept", runtime.ContentTypeJSON)
	request.Header.Del("Accept-Encoding")
	if forVolumes && request.Method == http.MethodPut {
		if err := restoreHostPath(request); err != nil {
			return nil, fmt.Errorf("restore the host path in %s: %w", request.URL.Path, err)
		}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	original := response.Body
	reader, writer := io.Pipe()
	go func() {
		defer func() { _ = original.Close() }()
		writer.CloseWithError(disguiseStream(writer, original))
	}()
	response.Body, response.ContentLength = reader, -1
	response.Header.Del("Content-Length")
	return response, nil
}

// restoreHostPath takes hostRoot out of an update, since a volume's source cannot change.
func restoreHostPath(request *http.Request) error {
	body, err := io.ReadAll(request.Body)
	_ = request.Body.Close()
	if err != nil {
		return err
	}
	volume := &corev1.PersistentVolume{}
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, volume); err != nil {
		return err
	}
	if source := volume.Spec.HostPath; source != nil {
		source.Path = strings.TrimPrefix(source.Path, hostRoot)
		if body, err = json.Marshal(volume); err != nil {
			return err
		}
		request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return nil
}

// disguiseStream copies a reply or a watch. At the end of it, the error is io.EOF.
func disguiseStream(to io.Writer, from io.Reader) error {
	decoder, encoder := json.NewDecoder(from), json.NewEncoder(to)
	decoder.UseNumber()
	for {
		var document map[string]any
		if err := decoder.Decode(&document); err != nil {
			return err
		}
		disguise(document)
		if err := encoder.Encode(document); err != nil {
			return err
		}
	}
}

// disguise changes a volume or a class, or those in a list or a watch event.
func disguise(document any) {
	fields, ok := document.(map[string]any)
	if !ok {
		return
	}
	disguise(fields["object"])
	items, _ := fields["items"].([]any)
	for _, item := range items {
		disguise(item)
	}
	if path, found, _ := unstructured.NestedString(fields, "spec", "hostPath", "path"); found {
		_ = unstructured.SetNestedField(fields, hostRoot+path, "spec", "hostPath", "path") // it has just been read
	}
	if fields["provisioner"] == HostPathProvisioner {
		fields["provisioner"] = SimulatedProvisioner
	}
}
