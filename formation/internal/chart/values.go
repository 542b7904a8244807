package chart

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
)

var (
	//go:embed values.yaml.tmpl
	values string
	//go:embed values.schema.json
	schema string
)

// Image is the pipeline that yields the image from its values.
const Image = `print $.Values.image.repository (and $.Values.image.tag (print ":" $.Values.image.tag) | default "") (and $.Values.image.digest (print "@" $.Values.image.digest) | default "")`

// Defaults are what a chart's values start as.
type Defaults struct {
	Repository, Tag, Digest string
	Replicas                int32
	Resources               corev1.ResourceRequirements
	Spread                  []corev1.TopologySpreadConstraint
	WatchNamespaces         []string
	CRDs, Monitoring        bool
}

// SetImage takes an image's name apart.
func (d *Defaults) SetImage(image string) {
	d.Repository, d.Digest, _ = strings.Cut(image, "@")
	if i := strings.LastIndexByte(d.Repository, ':'); i > strings.LastIndexByte(d.Repository, '/') { // and not a registry's port
		d.Repository, d.Tag = d.Repository[:i], d.Repository[i+1:]
	}
}

// Values returns values.yaml.
func (d Defaults) Values() (string, error) {
	var text strings.Builder
	t, err := template.New("values").Funcs(template.FuncMap{"json": func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}}).Parse(values)
	if err == nil {
		err = t.Execute(&text, d)
	}
	return text.String(), err
}

// Schema returns values.schema.json, with a comment.
func Schema(comment string) string {
	quoted, _ := json.Marshal(comment) // a string always can be
	return strings.Replace(schema, `"HEADER"`, string(quoted), 1)
}

// Metadata returns Chart.yaml. The chart has the version of the image, if its tag is one.
func (d Defaults) Metadata(operator string) string {
	version := "0.0.0"
	const number = `(0|[1-9]\d*)`
	if regexp.MustCompile(`^v?` + number + `\.` + number + `\.` + number + `(-[A-Za-z][0-9A-Za-z-]*(\.` + number + `)?)?$`).MatchString(d.Tag) {
		version = strings.TrimPrefix(d.Tag, "v")
	}
	return fmt.Sprintf("apiVersion: v2\nname: %q\ndescription: The %[1]s operator\ntype: application\nversion: %s\nappVersion: %q\n", operator, version, d.Tag)
}
