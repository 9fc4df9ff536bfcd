package gpu

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
)

// sliced publishes slices of one card with the attributes of NVIDIA's driver.
func sliced(driver, class string, uuids ...string) cluster {
	published := &resourceapi.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: driver}}
	published.Spec.Driver, published.Spec.NodeName = driver, new("worker")
	for _, uuid := range uuids {
		published.Spec.Devices = append(published.Spec.Devices, resourceapi.Device{
			Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{
				"uuid": {StringValue: &uuid}, "parentUUID": {StringValue: new("GPU-" + driver)},
			},
			Capacity: map[resourceapi.QualifiedName]resourceapi.DeviceCapacity{"memory": {Value: resource.MustParse("5Gi")}},
		})
	}
	return cluster{published, &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: class}}}
}

func TestEmulatedSlicesNeverStandInForRealOnes(t *testing.T) {
	const nvidia, class = "gpu.nvidia.com", "mig.nvidia.com"
	emulated, node := sliced(emulator.MIGDriver, emulator.MIGDriver, "MIG-ours"), nodeWith("")
	for name, c := range map[string]struct {
		objects cluster
		want    []string
	}{
		"no MIG":                {cluster{node}, []string{"MIG-ours"}},
		"three slices":          {append(sliced(nvidia, class, "MIG-a", "MIG-b", "MIG-c"), node), []string{"MIG-a", "MIG-b"}},
		"slices made on demand": {append(sliced(nvidia, class, ""), node), nil},
		"no DeviceClass":        {append(sliced(nvidia, nvidia, "MIG-a"), node), nil},
		"the device plugin's":   {cluster{nodeWith("", "nvidia.com/mig-1g.5gb")}, nil},
		"HAMi's":                {cluster{nodeWith(registered, hami.GPU)}, nil},
	} {
		found, err := surveyMIG(t.Context(), fake.NewClientset(slices.Concat(c.objects, emulated)...))
		NewWithT(t).Expect(err).To(Succeed())
		var uuids []string
		for _, slice := range found.pick() {
			uuids = append(uuids, slice.UUID)
		}
		NewWithT(t).Expect(uuids).To(Equal(c.want), name)
		NewWithT(t).Expect(found.unusable).To(Equal(c.want == nil), name)
	}
}
