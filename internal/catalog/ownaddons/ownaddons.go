// Package ownaddons holds the add-ons that other modules have declared.
// It is apart from the catalogue so that the installer does not import Ginkgo.
package ownaddons

import (
	"errors"
	"io/fs"

	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ProbeImage stands for the probe's image in the manifests of an AddOn.
const ProbeImage = "haruspex.invalid/probe"

// AddOn is one that package framework/addon has declared. It has Manifests, or else it is only an Image.
type AddOn struct {
	Name, Version string
	Manifests     fs.FS
	DryRun, Image string
}

var addOns = map[string]*AddOn{}

// Add checks an add-on and registers it.
func Add(a AddOn) error {
	switch {
	case len(validation.IsDNS1123Label(a.Name)) > 0:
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

// Find returns nil for an unknown name, and for an add-on that is built in.
func Find(name string) *AddOn { return addOns[name] }

// Images returns the references of the add-ons that are only an image, by name.
func Images() map[string]string {
	references := map[string]string{}
	for _, a := range addOns {
		if a.Image != "" {
			references[a.Name] = a.Image
		}
	}
	return references
}
