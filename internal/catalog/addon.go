package catalog

import (
	"errors"
	"io/fs"

	"github.com/google/go-containerregistry/pkg/name"
)

// ProbeImage stands for the probe's image in the manifests of an AddOn.
const ProbeImage = "haruspex.invalid/probe"

// AddOn is one that package framework/addon has declared. It has Manifests, or else it is only an Image.
type AddOn struct {
	Name, Version string
	Manifests     fs.FS
	DryRun, Image string
}

// maxAddOnName is the longest value of a label.
const maxAddOnName = 63

var addOns = map[string]*AddOn{}

// AddAddOn checks an add-on and registers it.
func AddAddOn(a AddOn) error {
	switch {
	case !validName.MatchString(a.Name) || len(a.Name) > maxAddOnName:
		return errors.New("its name is not in lower case with hyphens, or is over 63 characters")
	case addOns[a.Name] != nil:
		return errors.New("its name is taken")
	case a.Manifests == nil:
		if _, err := name.ParseReference(a.Image); err != nil {
			return err
		}
	}
	addOns[a.Name] = &a
	return nil
}

// FindAddOn returns nil for an unknown name, and for an add-on that is built in.
func FindAddOn(name string) *AddOn { return addOns[name] }

// AddOnImages returns the references of the add-ons that are only an image, by name.
func AddOnImages() map[string]string {
	references := map[string]string{}
	for _, a := range addOns {
		if a.Image != "" {
			references[a.Name] = a.Image
		}
	}
	return references
}
