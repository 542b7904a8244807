package offline

import (
	"encoding/json"
	"reflect"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/formation-sdk/formation/internal/manifest"
)

// decodeStrictly passes over unknown fields of the status, which a newer server may have written.
func decodeStrictly(content map[string]any, into any) (problems []string) {
	unknown, err := decode(content, into)
	if err != nil {
		return []string{manifest.Misfit(content, err, func(part any) error {
			_, err := decode(part, reflect.New(reflect.TypeOf(into).Elem()).Interface())
			return err
		})}
	}
	for _, err := range unknown {
		if !strings.Contains(err.Error(), `field "status.`) {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

func decode(content, into any) (unknown []error, err error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	if _, err := manifest.Defuse(data, into); err != nil {
		return nil, err
	}
	return kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
}
