package isuzuhttp

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"slices"
)

type sceneObject struct {
	Name       string `json:"name"`
	InstanceID int64  `json:"instanceId"`
}

// firstInstanceID is past 2^53, where a trip through floating point loses digits.
const firstInstanceID = 1<<53 + 1

func newScene() []sceneObject {
	return []sceneObject{{"Main Camera", firstInstanceID}, {"Directional Light", firstInstanceID + 2}, {"Player", firstInstanceID + 4}}
}

func (e *Editor) sceneTools() []Tool {
	return []Tool{
		{
			Name: "scene_browse_hierarchy", Description: "Lists the objects in the open scene, a page at a time.", Safe: true,
			Schema: schema(`"offset":{"type":"integer"},"limit":{"type":"integer"}`), Run: bind(e.browse),
		},
		{
			Name: "gameobject_create", Description: "Adds an object to the open scene.",
			Schema: schema(`"name":{"type":"string"}`), Run: bind(e.create),
		},
		{
			Name: "gameobject_delete", Description: "Removes an object from the open scene.",
			Schema: schema(`"object_path":{"type":"string"}`), Run: bind(e.remove),
		},
		{Name: "capture_screenshot", Description: "Takes a picture of the Game view.", Safe: true, Run: bind(screenshot)},
		{
			Name: "execute_code", Description: "Stands in for running C#: it returns the snippet that it was given.",
			Schema: schema(`"code":{"type":"string"},"code_base64":{"type":"string"}`), Run: bind(execute),
		},
	}
}

type paging struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
}

func (e *Editor) browse(args paging) (any, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	list := struct {
		Objects   []sceneObject `json:"objects"`
		Truncated bool          `json:"truncated"`
		Next      *paging       `json:"next"`
	}{Objects: slices.Clone(e.scene[min(max(args.Offset, 0), len(e.scene)):])}
	if args.Limit > 0 && args.Limit < len(list.Objects) {
		list.Objects, list.Truncated, list.Next = list.Objects[:args.Limit], true, &paging{args.Offset + args.Limit, args.Limit}
	}
	return list, nil
}

func (e *Editor) create(args struct{ Name string }) (any, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	object := sceneObject{args.Name, firstInstanceID}
	if len(e.scene) > 0 {
		object.InstanceID = e.scene[len(e.scene)-1].InstanceID + 2
	}
	if object.Name == "" {
		object.Name = "GameObject"
	}
	e.scene = append(e.scene, object)
	return object, nil
}

func (e *Editor) remove(args struct {
	Path string `json:"object_path"`
}) (any, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.scene, func(o sceneObject) bool { return o.Name == args.Path })
	if i < 0 {
		return nil, &ToolError{http.StatusNotFound, "not_found", fmt.Sprintf("The scene has no object '%s'.", args.Path)}
	}
	e.scene = slices.Delete(e.scene, i, i+1)
	return json.RawMessage(`{"deleted":true}`), nil
}

// screenshot draws an empty scene: sky above, ground below.
func screenshot(struct{}) (any, error) {
	const width, height, horizon = 320, 180, 110
	view := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		shade := color.RGBA{R: uint8(80 + y), G: uint8(120 + y), B: 235, A: 255}
		if y >= horizon {
			shade = color.RGBA{R: 105, G: 98, B: 93, A: 255}
		}
		for x := range width {
			view.SetRGBA(x, y, shade)
		}
	}
	var file bytes.Buffer
	err := png.Encode(&file, view)
	return struct {
		View   string `json:"view"`
		Width  int    `json:"width"`
		Height int    `json:"height"`
		Bytes  int    `json:"bytes"`
		Image  []byte `json:"image"`
	}{"game", width, height, file.Len(), file.Bytes()}, err
}

func execute(args struct {
	Code   string
	Base64 string `json:"code_base64"`
}) (any, error) {
	if args.Base64 != "" {
		code, err := base64.StdEncoding.DecodeString(args.Base64)
		if err != nil {
			return nil, invalid("code_base64 is not base64.")
		}
		args.Code = string(code)
	}
	if args.Code == "" {
		return nil, invalid("There is no code to run.")
	}
	return struct {
		Output      string `json:"output"`
		ReturnValue string `json:"returnValue"`
	}{"", args.Code}, nil
}
