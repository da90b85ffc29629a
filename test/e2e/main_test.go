// Package e2e tests the built nodetrust against real Kubernetes. Each test gets a lab of its own:
// see package lab.
package e2e
