package manifest

import (
	"encoding/json"
	"errors"

	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
)

func isBuiltIn(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}

// strictFault returns the first field that the type does not have or cannot hold, and why. It is nil if all fit.
func strictFault(fields map[string]any, newTyped func() any) (field FieldPath, cause string) {
	decode := func(part any) error {
		encoded, err := json.Marshal(part)
		if err != nil {
			return err
		}
		unknown, err := kjson.UnmarshalStrict(encoded, newTyped())
		return errors.Join(append(unknown, err)...)
	}
	err := decode(fields)
	if err == nil {
		return nil, ""
	}
	return FieldPath{locate(fields, func(part any) bool { return decode(part) != nil })[1:]}, plainCause(err)
}
