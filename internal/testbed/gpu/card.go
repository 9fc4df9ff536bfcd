// Package gpu gives claims shares of one GPU, through whichever provider the cluster has.
// docs/gpus.md gives the method.
package gpu

import (
	"strings"

	"github.com/haruspex/haruspex/internal/protocol/cuda"
)

// Provider is what hands out shares.
type Provider string

// The providers. Each is also a value of --gpu.
const (
	HAMi Provider = "hami"
	DRA  Provider = "dra"
	// Emulated is the emulator's device plugin, and EmulatedDRA its DRA driver.
	Emulated    Provider = "emulated"
	EmulatedDRA Provider = "emulated-dra"
)

// DevicePlugin is NVIDIA's own, which hands out whole cards. Only --gpu auto chooses it.
const DevicePlugin Provider = "device-plugin"

func (p Provider) isReal() bool { return p == HAMi || p == DRA || p == DevicePlugin }

// Card is one GPU, as its provider advertises it. It is fit to be evidence.
type Card struct {
	Provider Provider `json:"provider"`
	// Driver is the DRA driver, and the name of its DeviceClass.
	Driver string `json:"driver,omitempty"`
	Node   string `json:"node"`
	Model  string `json:"model"`
	// UUID is empty if the provider advertises none.
	UUID      string `json:"uuid,omitempty"`
	MemoryMiB int64  `json:"memoryMiB"`
	// SharesMemory and SharesCores say what a pod can ask for a part of.
	SharesMemory bool `json:"sharesMemory"`
	SharesCores  bool `json:"sharesCores"`
	Tainted      bool `json:"tainted,omitempty"`
	// StandInSeen is set once a pod has been answered by the emulator's library, whatever the provider.
	StandInSeen bool `json:"standInSeen"`
}

// IsEmulated reports whether a verdict on this card rests on a substitute.
func (c Card) IsEmulated() bool {
	return c.StandInSeen || !c.Provider.isReal()
}

// String names what was tried. It names HAMi or a driver only if nothing was emulated.
func (c Card) String() string {
	switch {
	case c.IsEmulated():
		return "an emulated GPU"
	case c.Provider == HAMi:
		return c.Model + " under HAMi"
	case c.Provider == DevicePlugin:
		return c.Model + " under a device plugin"
	default:
		return c.Model + " under " + c.Driver
	}
}

// Shows reports whether a process saw this card, and no other.
func (c Card) Shows(seen cuda.Sighting) bool {
	uuid := strings.Replace(c.UUID, slicePrefix, "GPU-", 1) // CUDA gives a slice's UUID with no prefix
	return seen.Status == cuda.Success && len(seen.Devices) == 1 &&
		(uuid == "" || strings.EqualFold(seen.Devices[0].UUID, uuid))
}
