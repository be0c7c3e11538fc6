-- Calls, tables, strings and closures. SIZE is set before this text.
local function fibonacci(n)
  return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

local function tree(depth)
  return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function leaves(node)
  return node[1] and leaves(node[1]) + leaves(node[2]) or 1
end

local function generator(state)
  return function(limit)
    state = (state * 1103515245 + 12345) & 0x7fffffff
    return (state >> 8) % limit
  end
end

local random, checksum = generator(1), 0
for _ = 1, SIZE do
  local words, counts = {}, {}
  for i = 1, 100 do
    words[i] = string.char(97 + random(6), 97 + random(6)):rep(1 + random(3))
  end
  table.sort(words, function(a, b) return #a < #b or #a == #b and a:byte() < b:byte() end)
  for word in table.concat(words, " "):gmatch("%a+") do
    counts[word] = (counts[word] or 0) + 1
  end
  checksum = (checksum * 31 + fibonacci(14) + leaves(tree(6)) + counts[words[50]]) & 0xffffffff
end
print(("lua: %08x"):format(checksum))
