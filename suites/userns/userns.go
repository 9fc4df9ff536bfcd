// Package userns holds the claims about what a pod gets from hostUsers: false.
package userns

import (
	"github.com/haruspex/haruspex/framework/need"
)

var onTheNode = []need.Need{need.UserNamespaces, need.NodeAccess}
