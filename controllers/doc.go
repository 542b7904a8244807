// Package controllers holds Kubernetes controllers that are written as formations, one
// in each package below it. They use nothing that another author could not.
package controllers
