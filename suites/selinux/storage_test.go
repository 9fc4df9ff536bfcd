package selinux

import (
	"testing"

	. "github.com/onsi/gomega"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/haruspex/haruspex/framework/need"
)

func TestOnlyADriverThatDeclaresSELinuxMountWillDo(t *testing.T) {
	g := NewWithT(t)
	class := func(name string) *storagev1.StorageClass {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: name + ".example"}
	}
	driver := func(name string, mounts *bool) *storagev1.CSIDriver {
		return &storagev1.CSIDriver{
			ObjectMeta: metav1.ObjectMeta{Name: name + ".example"},
			Spec:       storagev1.CSIDriverSpec{SELinuxMount: mounts},
		}
	}
	client := fake.NewClientset(
		class("yes"), driver("yes", new(true)),
		class("no"), driver("no", new(false)),
		class("silent"), driver("silent", nil),
		class("local"),
	)
	t.Cleanup(func() { *storageClass = "" })
	missing := func(name string, foreign bool) *need.Missing {
		*storageClass = name
		found, err := mountingDriver.Check(t.Context(), need.Cluster{Client: client, Existing: foreign})
		g.Expect(err).To(Succeed())
		return found
	}
	g.Expect(missing("yes", true)).To(BeNil())
	g.Expect(missing("", false)).To(BeNil(), "ours stands in")
	g.Expect(missing("", true)).To(HaveField("Supply", "give --storage-class"))
	g.Expect(missing("absent", false)).To(HaveField("Finding", "there is no StorageClass absent"))
	for _, name := range []string{"no", "silent", "local"} {
		g.Expect(missing(name, true)).To(Equal(&need.Missing{
			Finding: name + ".example is not a CSI driver that declares seLinuxMount",
			Supply:  "name another with --storage-class, or leave that out",
		}))
	}
}
