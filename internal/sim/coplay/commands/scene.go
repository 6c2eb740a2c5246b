package commands

import (
	"encoding/json"
	"fmt"
)

const (
	sceneName = "SampleScene"
	scenePath = "Assets/Scenes/SampleScene.unity"
)

// A scene is a flat list of objects.
type scene struct {
	objects []gameObject
	dirty   bool
}

type gameObject struct {
	Name       string     `json:"name"`
	InstanceID int        `json:"instanceID"`
	Components []string   `json:"componentTypes"`
	Transform  *transform `json:"transform,omitempty"`
}

type transform struct {
	Position [3]float64 `json:"position"`
}

func newScene() scene {
	var s scene
	s.add("Main Camera", transform{[3]float64{0, 1, -10}}, "Camera", "AudioListener")
	s.add("Directional Light", transform{[3]float64{0, 3, 0}}, "Light")
	return s
}

func (s *scene) add(name string, at transform, components ...string) gameObject {
	added := gameObject{name, -1000 - 2*len(s.objects), append([]string{"Transform"}, components...), &at}
	s.objects = append(s.objects, added)
	return added
}

func (s *scene) manage(p params) reply {
	switch action := p.lower("action"); action {
	case "get_active":
		return succeed("Retrieved active scene information.", object{
			"name": sceneName, "path": scenePath, "buildIndex": 0, "isDirty": s.dirty, "isLoaded": true, "rootCount": len(s.objects),
		})
	case "get_hierarchy":
		start, end, data := page(p, len(s.objects))
		items := []gameObject{}
		for _, item := range s.objects[start:end] {
			if !p.flag("includeTransform") {
				item.Transform = nil
			}
			items = append(items, item)
		}
		data["scope"], data["items"], data["total"], data["next_cursor"] = "roots", items, len(s.objects), nextCursor(end, len(s.objects))
		return succeed("Retrieved hierarchy page for scene '"+sceneName+"'.", data)
	default:
		return unsimulated(action)
	}
}

func (s *scene) manageObject(p params) reply {
	if action := p.lower("action"); action != "create" {
		return unsimulated(action)
	}
	name := p.Text("name")
	if name == "" {
		return fail("'name' parameter is required for 'create' action.")
	}
	var components []string
	if p.has("primitiveType") {
		components = []string{"MeshFilter", "MeshRenderer"}
	}
	var at transform
	_ = json.Unmarshal(p.Get("position"), &at.Position) // The Editor ignores a vector that it cannot read.
	s.dirty = true
	return succeed(fmt.Sprintf("GameObject '%s' created successfully in scene.", name), s.add(name, at, components...))
}
