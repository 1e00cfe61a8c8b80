// Package jinja renders Jinja templates with Python's values and Salt's extensions.
package jinja
