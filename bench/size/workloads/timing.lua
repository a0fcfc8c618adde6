-- A mix of calls, arithmetic, tables, strings, compiling and collecting, to time an interpreter.

local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end

local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end

local function nodes(t) return t[1] and 1 + nodes(t[1]) + nodes(t[2]) or 1 end

local function primes(limit)
  local composite, count = {}, 0
  for n = 1, limit do composite[n] = false end
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

local function words(count)
  local list, seen, distinct = {}, {}, 0
  for n = 1, count do list[n] = ("w%x"):format(n * 2654435761 % 50021) end
  table.sort(list)
  for word in table.concat(list, " "):gsub("%d", "<%0>"):gmatch("%S+") do
    if not seen[word] then seen[word], distinct = true, distinct + 1 end
  end
  return distinct
end

local function compiled(count)
  local sum = 0.0
  for n = 1, count do sum = sum + load("local x = ... return math.sqrt(x) / " .. n)(n) end
  return sum
end

print(fibonacci(30), nodes(tree(17)), primes(1000000), words(50000), compiled(20000))
