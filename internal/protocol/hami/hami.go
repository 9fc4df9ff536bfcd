// Package hami has the names and formats of HAMi v2.10.
package hami

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The resources of a container.
const (
	GPU = "nvidia.com/gpu"
	// Memory is in MiB.
	Memory        = "nvidia.com/gpumem"
	MemoryPercent = "nvidia.com/gpumem-percentage"
	// Cores is a percentage.
	Cores = "nvidia.com/gpucores"
)

const (
	// RegisterAnnotation lists a node's cards.
	RegisterAnnotation = "hami.io/node-nvidia-register"
	// UseCardAnnotation keeps a pod to the card with a UUID.
	UseCardAnnotation = "nvidia.com/use-gpuuuid"
	// CordonAnnotation has, between commas, the UUIDs of a node's cards that get no new pod.
	CordonAnnotation = "hami.io/device-cordon"
)

// WebhookLabel, set to SkipWebhook, keeps HAMi's webhook from changing a pod. Whoever creates the pod may set it.
const (
	WebhookLabel = "hami.io/webhook"
	SkipWebhook  = "ignore"
)

// Variables of a container.
const (
	// OptOutVariable, set to true, keeps the device plugin from preloading the library that enforces limits.
	OptOutVariable = "CUDA_DISABLE_CONTROL"
	// CorePolicyVariable, set to force, enforces Cores even while the card has no other tenant.
	CorePolicyVariable = "GPU_CORE_UTILIZATION_POLICY"
)

// Card is one entry of RegisterAnnotation.
type Card struct {
	UUID      string `json:"id"`
	MemoryMiB int64  `json:"devmem"`
	Model     string `json:"type"`
	Healthy   bool   `json:"health"`
	// Mode is hami-core, mig or mps. Older releases have none.
	Mode string `json:"mode"`
}

// IsShareable reports whether the card is healthy, and shared out by HAMi's own library.
func (c Card) IsShareable() bool {
	return c.Healthy && c.UUID != "" && c.MemoryMiB > 0 && (c.Mode == "" || c.Mode == "hami-core")
}

// IsCordoned reports whether the annotations of the card's node take it out of use.
func (c Card) IsCordoned(annotations map[string]string) bool {
	return slices.ContainsFunc(strings.Split(annotations[CordonAnnotation], ","), func(uuid string) bool {
		return strings.TrimSpace(uuid) == c.UUID
	})
}

// ParseCards reads RegisterAnnotation: JSON or, from older releases, fields between commas and cards between colons.
func ParseCards(annotation string) (cards []Card, err error) {
	annotation = strings.TrimSpace(annotation)
	if strings.HasPrefix(annotation, "[") {
		err = json.Unmarshal([]byte(annotation), &cards)
		return cards, err
	}
	for entry := range strings.FieldsFuncSeq(annotation, func(r rune) bool { return r == ':' }) {
		fields := strings.Split(entry, ",")
		if len(fields) != 7 && len(fields) != 9 {
			return nil, fmt.Errorf("the card %q has %d fields, not 7 or 9", entry, len(fields))
		}
		memory, memoryErr := strconv.ParseInt(fields[2], 10, 32)
		healthy, healthErr := strconv.ParseBool(fields[6])
		if err := cmp.Or(memoryErr, healthErr); err != nil {
			return nil, fmt.Errorf("the card %q: %w", entry, err)
		}
		card := Card{UUID: fields[0], MemoryMiB: memory, Model: fields[4], Healthy: healthy}
		if len(fields) == 9 {
			card.Mode = fields[8]
		}
		cards = append(cards, card)
	}
	return cards, nil
}
