package coplay

import "unitymux/internal/wire/coplay/param"

func sceneTools() []tool {
	return []tool{{
		name: "manage_scene",
		doc: "Open, save and inspect scenes. create discards unsaved changes; load refuses them unless additive. " +
			"get_hierarchy gives one level per call: pass parent to go deeper.",
		reads:       "get_hierarchy get_active get_build_settings get_loaded_scenes validate",
		writes:      "create load save close_scene set_active_scene move_to_scene scene_view_frame",
		writesWith:  map[string]string{"validate": "auto_repair"},
		destructive: true,
		params: param.List{
			{Name: "name", Type: param.NonEmpty},
			{Name: "path", Type: param.NonEmpty, Doc: "Folder, or the .unity file to load"},
			{Name: "build_index", Type: param.Count},
			{Name: "additive", Type: param.Bool},
			{Name: "template", Type: param.Text, Doc: "empty, default, 3d_basic, 2d_basic"},
			{Name: "parent", Type: param.Reference},
			{Name: "page_size", Type: param.Count},
			{Name: "cursor", Type: param.Count},
			{Name: "max_nodes", Type: param.Count},
			{Name: "max_depth", Type: param.Count, Doc: "No effect"},
			{Name: "max_children_per_node", Type: param.Count},
			{Name: "include_transform", Type: param.Bool},
			{Name: "scene_name", Type: param.Text, Doc: "Scene to close, activate or move to"},
			{Name: "scene_path", Type: param.Text},
			{Name: "remove_scene", Type: param.Bool},
			{Name: "target", Type: param.Reference, Doc: "Root object to move"},
			{Name: "scene_view_target", Type: param.Reference},
			{Name: "auto_repair", Type: param.Bool, Doc: "validate: remove missing scripts"},
		},
	}, {
		name:     "find_gameobjects",
		doc:      "Find GameObjects. Gives instance ids only; read mcpforunity://scene/gameobject/{id} or .../{id}/components for details.",
		readOnly: true,
		params: param.List{
			{Name: "search_term", Type: param.NonEmpty, Required: true},
			{Name: "search_method", Type: param.OneOf("by_name by_tag by_layer by_component by_path by_id"), Default: `"by_name"`},
			{Name: "include_inactive", Type: param.Bool, Default: "false"},
			{Name: "page_size", Type: param.Count, Default: "50"},
			{Name: "cursor", Type: param.Count, Default: "0"},
		},
	}, {
		name:        "execute_menu_item",
		doc:         "Run an Editor menu item, such as File/Save Project. mcpforunity://menu-items lists them.",
		destructive: true,
		params:      param.List{{Name: "menu_path", Type: param.Text}},
	}}
}
