package manifest

import (
	"encoding/json"
	"reflect"
	"strings"

	kjson "sigs.k8s.io/json"
)

// DecodeStrictly names each field that is unknown, or the first that does not fit. It passes over
// unknown fields of the status, which a newer server may have written.
func DecodeStrictly(content map[string]any, into any) (problems []string) {
	unknown, err := decodeStrictly(content, into)
	if err != nil {
		return []string{Misfit(content, err, func(part any) error {
			_, err := decodeStrictly(part, reflect.New(reflect.TypeOf(into).Elem()).Interface())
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

func decodeStrictly(content, into any) (unknown []error, err error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	if _, err := Defuse(data, into); err != nil {
		return nil, err
	}
	return kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
}
