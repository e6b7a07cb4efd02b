package typegen

import (
	"fmt"
	"strings"
)

// TypeScript declares each object as an interface.
var TypeScript = Language{
	File:     "typescript/src/types.ts",
	preamble: "// " + notice + "\n\nimport type { Json } from \"./json.js\";\n",
	anyJSON:  "Json",
	scalars:  map[string]string{"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"},
	list:     "Array<%s>",
	literal:  func(values []string) string { return strings.Join(values, " | ") },
	declare: func(out *strings.Builder, name string, fields []typedField) {
		fmt.Fprintf(out, "\nexport interface %s {\n", name)
		for _, f := range fields {
			if f.doc != "" {
				fmt.Fprintf(out, "  /** %s */\n", strings.ReplaceAll(f.doc, "*/", `*\/`))
			}
			if !f.required {
				f.name += "?"
			}
			fmt.Fprintf(out, "  %s: %s;\n", f.name, f.typeName)
		}
		out.WriteString("}\n")
	},
}

// Python declares each object as a TypedDict.
var Python = Language{
	File:     "python/src/onset_client/types.py",
	preamble: `"""` + notice + `"""` + "\n\nfrom typing import Any, Literal, NotRequired, TypedDict\n",
	anyJSON:  "Any",
	scalars:  map[string]string{"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"},
	list:     "list[%s]",
	literal:  func(values []string) string { return "Literal[" + strings.Join(values, ", ") + "]" },
	declare: func(out *strings.Builder, name string, fields []typedField) {
		fmt.Fprintf(out, "\n\nclass %s(TypedDict):\n", name)
		for _, f := range fields {
			if !f.required {
				f.typeName = "NotRequired[" + f.typeName + "]"
			}
			fmt.Fprintf(out, "    %s: %s\n", f.name, f.typeName)
			if f.doc != "" {
				fmt.Fprintf(out, "    \"\"%q\"\"\n", f.doc)
			}
		}
	},
}
