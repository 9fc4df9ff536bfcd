package lab

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/onsi/ginkgo/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	sigsyaml "sigs.k8s.io/yaml"
)

// Object is an object of a kind that has no typed client here.
type Object struct {
	Name     string
	resource dynamic.ResourceInterface
}

// Object returns a handle on one that something else has made.
func (l *Lab) Object(kind schema.GroupVersionKind, namespace, name string) Object {
	ginkgo.GinkgoHelper()
	mapping, err := l.kinds.mapping(l.Client.Discovery(), kind)
	Check(err, "finding the resource of the kind "+kind.Kind)
	resource := l.Framework.DynamicClient.Resource(mapping.Resource)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return Object{name, resource}
	}
	return Object{name, resource.Namespace(namespace)}
}

// CreateObject makes an object with the run's label, in the lab's namespace unless it names another.
// It is deleted when the claim ends.
func (l *Lab) CreateObject(ctx context.Context, object *unstructured.Unstructured) Object {
	ginkgo.GinkgoHelper()
	o := l.Object(object.GroupVersionKind(), cmp.Or(object.GetNamespace(), l.Namespace), object.GetName())
	l.Label(object)
	refused := false
	Undo(func(ctx context.Context) {
		if !refused {
			o.Delete(ctx)
		}
	})
	// e2e-framework's Create would drop FieldValidation, and a misspelt field would then be ignored.
	_, err := o.resource.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	refused = l.mayBeAnothers(err)
	Check(err, "creating the "+object.GetKind()+" "+o.Name)
	return o
}

// CreateYAML is CreateObject for one object in YAML.
func (l *Lab) CreateYAML(ctx context.Context, text string) Object {
	ginkgo.GinkgoHelper()
	object := &unstructured.Unstructured{}
	Check(sigsyaml.UnmarshalStrict([]byte(text), object), "decoding an object")
	return l.CreateObject(ctx, object)
}

// Delete does not wait, and does not mind an object that has gone.
func (o Object) Delete(ctx context.Context) {
	if err := o.resource.Delete(ctx, o.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		Check(err, "deleting "+o.Name)
	}
}

// Merge applies a JSON merge patch.
func (o Object) Merge(ctx context.Context, patch []byte) {
	_, err := o.resource.Patch(ctx, o.Name, ktypes.MergePatchType, patch, metav1.PatchOptions{})
	Check(err, "changing "+o.Name)
}

// StatusOf decodes an object's status as it is now. S needs only the fields that are wanted.
func StatusOf[S any](ctx context.Context, o Object) S {
	current, err := o.resource.Get(ctx, o.Name, metav1.GetOptions{})
	Check(err, "reading "+o.Name)
	var decoded struct{ Status S }
	Check(json.Unmarshal(JSON(current), &decoded), "decoding "+o.Name)
	return decoded.Status
}
