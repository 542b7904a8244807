package builders_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
)

// privileged returns a workload that its author has given a Secret, a host path and a token.
func privileged(t *testing.T) *builders.DeploymentBuilder {
	volume := func(name, source string) builders.Volume {
		return builders.VolumeFrom(name, decode[corev1.VolumeSource](t, source))
	}
	return newWeb().WithoutRestrictions().WithSidecar(builders.Container("proxy", "p")).
		WithInitContainer(builders.Container("setup", "s").
			WithMount("/keys", volume("keys", "secret: {secretName: own}")).
			WithMount("/logs", volume("logs", "hostPath: {path: /var/log}"), builders.ReadOnly()).
			WithMount("/token", volume("token", "projected: {sources: [{serviceAccountToken: {path: t}}]}")))
}

func TestUsersNameNoAccountHostPathOrSecretUnlessAllowed(t *testing.T) {
	const account, host, secrets = config.FieldServiceAccount, config.FieldHostPath, config.FieldSecrets
	check := func(text string, field config.Field, layer func(*testing.T, ...builders.Workload) builders.Layer) {
		t.Run(text, func(t *testing.T) {
			byDefault, allowed := privileged(t), privileged(t).WithAllowed(field).Clone("allowed")
			othersAllowed, forbidden := privileged(t), privileged(t).WithForbidden(field).WithAllowed(field)
			for _, other := range []config.Field{account, host, secrets} {
				if other != field {
					othersAllowed.WithAllowed(other)
				}
			}
			builders.Configure("shop", layer(t, byDefault, allowed, othersAllowed, forbidden))
			refusal := "the operator does not let users set " + inWords[field] + " here: remove it"
			failsWith(t, byDefault, refusal+", or have the operator call WithAllowed")
			failsWith(t, othersAllowed, refusal)
			failsWith(t, forbidden, refusal)
			partsOf(t, allowed)
		})
	}
	for text, field := range map[string]config.Field{
		"pod: {serviceAccountName: admin}":                                                                 account,
		"pod: {serviceAccountName: ''}":                                                                    account,
		"storage: [{name: token, mountPath: /a}]":                                                          account,
		"storage: [{name: logs, mountPath: /a}]":                                                           host,
		"storage: [{name: keys, mountPath: /a}]":                                                           secrets,
		"storage: [{name: keys, source: {secret: {secretName: other}}}]":                                   secrets,
		"storage: [{name: logs, mountPath: /logs, readOnly: false, visibility: ['*.setup']}]":              host,
		"storage: [{name: a, mountPath: /a, source: {hostPath: {path: /}}}]":                               host,
		"storage: [{name: a, mountPath: /a, source: {csi: {driver: d, nodePublishSecretRef: {name: s}}}}]": secrets,
		"containers: [{name: '*', env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]":        secrets,
		"containers: [{name: setup, env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]":      secrets,
		"containers: [{name: proxy, envFrom: [{secretRef: {name: s}}]}]":                                   secrets,
	} {
		check(text, field, func(t *testing.T, w ...builders.Workload) builders.Layer { return settings(t, "spec.web", text, w...) })
	}
	check("linked envFrom", secrets, func(t *testing.T, w ...builders.Workload) builders.Layer {
		return links(t, "[{visibility: ['*.*'], envFromSource: {secretRef: {name: s}}}]", w...)
	})
	for source, field := range map[string]config.Field{
		"projected: {sources: [{serviceAccountToken: {path: t, audience: vault}}]}":                    account,
		"projected: {sources: [{podCertificate: {signerName: a.io/b, keyType: ED25519, keyPath: k}}]}": account,
		"gitRepo: {repository: /srv/repo}":                                                             host,
		"cephfs: {monitors: [m], secretFile: /etc/key}":                                                host,
		"rbd: {monitors: [m], image: i, keyring: /etc/key}":                                            host,
		"projected: {sources: [{configMap: {name: c}}, {secret: {name: s}}]}":                          secrets,
		"csi: {driver: d, volumeAttributes: {secretName: s}}":                                          secrets,
		"csi: {driver: d, volumeAttributes: {secretProviderClass: s}}":                                 secrets,
		"flexVolume: {driver: d, options: {SecretPath: s}}":                                            secrets,
		"flexVolume: {driver: d, secretRef: {name: s}}":                                                secrets,
		"azureFile: {shareName: a, secretName: s}":                                                     secrets,
		"cephfs: {monitors: [m], secretRef: {name: s}}":                                                secrets,
		"cinder: {volumeID: v, secretRef: {name: s}}":                                                  secrets,
		"iscsi: {targetPortal: p, iqn: q, lun: 0, secretRef: {name: s}}":                               secrets,
		"rbd: {monitors: [m], image: i, secretRef: {name: s}}":                                         secrets,
		"scaleIO: {gateway: g, system: s, secretRef: {name: s}}":                                       secrets,
		"storageos: {volumeName: v, secretRef: {name: s}}":                                             secrets,
	} {
		check(source, field, func(t *testing.T, w ...builders.Workload) builders.Layer {
			return links(t, "[{visibility: ['*.*'], volumeMount: {mountPath: /a}, volumeSource: {"+source+"}}]", w...)
		})
	}
}

func TestSettingsThatGrantNoAccessNeedNoPermission(t *testing.T) {
	authors := decode[config.ResourceConfig](t, "{pod: {serviceAccountName: own}, storage: [{name: ca, mountPath: /ca, source: {secret: {secretName: ca}}}]}")
	for _, text := range []string{
		"pod: {imagePullSecrets: [{name: registry}]}",
		"storage: [{name: keys, rollOnChange: false}, {name: ca, rollOnChange: false}]",
		"storage: [{name: keys, source: {configMap: {name: c}}}]",
		"containers: [{name: web, envFrom: [{configMapRef: {name: c}}]}]",
	} {
		web := privileged(t)
		builders.Configure("shop", builders.Defaults(authors, web), settings(t, "spec.web", text, web))
		partsOf(t, web)
	}
	failsWith(t, newWeb().WithAllowed("colour"), `WithAllowed: the field "colour" is not one of`)
}

func TestLaterLayerDoesNotHideAnEarlierOnesSecret(t *testing.T) {
	web := newWeb()
	builders.Configure("shop", settings(t, "spec.all", "storage: [{name: a, mountPath: /a, source: {secret: {secretName: s}}}]", web),
		settings(t, "spec.web", "storage: [{name: a, rollOnChange: false}]", web))
	failsWith(t, web, "the operator does not let users set references to Secrets")
}
