# The sentences that code shows to readers: strings with a space, wherever they are used as a value.
engine: tree-sitter
scopes:
  - type: md
    expr: |
      ([
        (argument_list (string (string_content) @text))
        (assignment (string (string_content) @text))
        (binary_operator (string (string_content) @text))
        (concatenated_string (string (string_content) @text))
        (conditional_expression (string (string_content) @text))
        (keyword_argument (string (string_content) @text))
        (list (string (string_content) @text))
        (pair value: (string (string_content) @text))
        (parenthesized_expression (string (string_content) @text))
        (return_statement (string (string_content) @text))
        (tuple (string (string_content) @text))
        (yield (string (string_content) @text))
      ] (#match? @text " "))
