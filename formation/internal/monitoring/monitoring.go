// Package monitoring has the objects with which Prometheus and Grafana watch an operator.
package monitoring

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Port is the name of the container's port that serves the metrics.
const Port = "https"

// In these files, OPERATOR stands for the operator's name, and JOB for the label matcher of its metrics.
var (
	//go:embed alerts.yaml
	alerts string
	//go:embed panels.yaml
	panels string
)

type fields = map[string]any

// Objects returns a Service, a ServiceMonitor, a PrometheusRule and a ConfigMap with a dashboard. The
// operator's name must be a DNS label, which needs no quoting anywhere. Meta's labels select its pods.
func Objects(operator string, meta metav1.ObjectMeta) ([]client.Object, error) {
	service := &corev1.Service{ObjectMeta: *meta.DeepCopy(), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: meta.Labels,
		Ports: []corev1.ServicePort{{Name: Port, Port: 8443, TargetPort: intstr.FromString(Port)}},
	}}
	service.Name = operator + "-metrics"
	fill := strings.NewReplacer("OPERATOR", operator, "JOB", `job="`+service.Name+`"`) // Prometheus names the job after the Service

	var rules []any
	if err := yaml.Unmarshal([]byte(fill.Replace(alerts)), &rules); err != nil {
		return nil, err
	}
	board, err := dashboard(operator, fill.Replace(panels))
	if err != nil {
		return nil, err
	}
	boardMeta := metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name + "-dashboard", Labels: labels.Merge(meta.Labels, labels.Set{"grafana_dashboard": "1"})}

	selected := fields{}
	for key, value := range meta.Labels {
		selected[key] = value
	}
	return []client.Object{
		service,
		custom("ServiceMonitor", meta, fields{"selector": fields{"matchLabels": selected}, "endpoints": []any{fields{
			"port": Port, "scheme": "https", "bearerTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token",
			"tlsConfig":   fields{"insecureSkipVerify": true}, // the operator signs this certificate itself
			"honorLabels": true,                               // so that an owner's namespace is not replaced by the operator's
		}}}),
		custom("PrometheusRule", meta, fields{"groups": []any{fields{"name": meta.Name, "rules": rules}}}),
		&corev1.ConfigMap{ObjectMeta: boardMeta, Data: map[string]string{meta.Name + ".json": board}},
	}, nil
}

func custom(kind string, meta metav1.ObjectMeta, spec fields) client.Object {
	obj := &unstructured.Unstructured{Object: fields{"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "spec": spec}}
	obj.SetNamespace(meta.Namespace)
	obj.SetName(meta.Name)
	obj.SetLabels(meta.Labels)
	return obj
}

// dashboard lays the panels out two abreast.
func dashboard(operator, panels string) (string, error) {
	var list []struct{ Title, Query, Legend, Unit string }
	if err := yaml.UnmarshalStrict([]byte(panels), &list); err != nil {
		return "", err
	}
	var all []fields
	for i, p := range list {
		target := fields{"refId": "A", "expr": p.Query, "legendFormat": p.Legend}
		panel := fields{
			"id": i + 1, "type": "timeseries", "title": p.Title, "targets": []fields{target},
			"datasource":  fields{"type": "prometheus", "uid": "${datasource}"},
			"gridPos":     fields{"x": i % 2 * 12, "y": i / 2 * 8, "w": 12, "h": 8},
			"fieldConfig": fields{"defaults": fields{"unit": p.Unit}},
		}
		if p.Legend == "" {
			panel["type"], target["format"], target["instant"] = "table", "table", true
		}
		all = append(all, panel)
	}
	text, err := json.MarshalIndent(fields{
		"uid": fmt.Sprintf("formation-%.8x", sha256.Sum256([]byte(operator))), "title": "The " + operator + " operator", "schemaVersion": 39,
		"time": fields{"from": "now-6h", "to": "now"}, "refresh": "1m", "panels": all,
		"templating": fields{"list": []fields{{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}}},
	}, "", "  ")
	return string(text) + "\n", err
}
